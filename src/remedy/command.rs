//! The commands that remedies print.

use super::code::prose;
use crate::model::report::{Confidence, Import, StateSummary};
use crate::model::resource_id::ResourceId;
use crate::model::shell::{Shell, quote};

/// How Terraform is run for one state.
#[derive(Clone, Copy)]
pub struct Terraform<'a> {
    command: &'a str,
    directory: Option<&'a str>,
    workspace: Option<&'a str>,
}

impl<'a> Terraform<'a> {
    pub fn of(state: Option<&'a StateSummary>) -> Self {
        Self {
            command: state.and_then(|state| state.command.as_deref()).unwrap_or("terraform"),
            directory: state.and_then(|state| state.directory.as_deref()),
            workspace: state.and_then(|state| state.workspace.as_deref()),
        }
    }

    /// A whole command line, which leaves the shell's directory and variables as they were.
    pub fn line(self, arguments: &[&str]) -> String {
        self.line_for(Shell::Posix, arguments)
    }

    pub(super) fn line_for(self, shell: Shell, arguments: &[&str]) -> String {
        let words: Vec<&str> = self.command.split_whitespace().chain(arguments.iter().copied()).collect();
        shell.line(self.directory, self.workspace, &words)
    }

    /// The same, marked as a command inside a remedy's step.
    pub fn run(self, arguments: &[&str]) -> String {
        format!("`{}`", self.line(arguments))
    }

    /// A refresh of the whole state would also take in, and so hide, every other change in it.
    pub(super) fn refresh(self, address: &str) -> String {
        self.run(&["apply", "-refresh-only", &format!("-target={address}")])
    }

    pub(super) fn knows_directory(self) -> bool {
        self.directory.is_some()
    }
}

pub(super) fn azure_delete(id: Option<&ResourceId>) -> String {
    let noun = match id.map(ResourceId::arm_type).as_deref() {
        Some("microsoft.authorization/roleassignments") => "role assignment",
        _ => "resource",
    };
    format!("`az {noun} delete --ids {}`", quote(id.map_or("", ResourceId::as_str)))
}

pub(super) fn import_step(terraform: Terraform<'_>, import: &Import) -> String {
    let command = terraform.run(&["import", &import.address, &import.id]);
    if let Some(block) = &import.block {
        let (block, plan) = (prose(&block.to_string()), terraform.run(&["plan"]));
        return format!("The import block at {block} adopts it. Check with {plan}, then apply.");
    }
    match import.confidence {
        Confidence::Configuration => format!("Import it, at the address that the configuration has for it: {command}."),
        Confidence::Plan => format!("Import it, at the address that the plan would create: {command}."),
        Confidence::Inferred => format!("Import it, at the address that its neighbours suggest: {command}."),
        Confidence::Invented => format!(
            "To adopt it, add the import block that `azdrift imports --format blocks` prints for it, then run {}. If the \
             configuration already has it, put that address into the block instead.",
            terraform.run(&["plan", "-generate-config-out=adopted.tf"])
        ),
    }
}
