//! Stacks, whose roots are not in the checkout as they stand.

use std::path::{Path, PathBuf};

use super::files::{self, Files};
use super::surveyor::Surveyor;
use super::terragrunt;
use crate::terraform::configuration::syntax::Expr;

const OF_TERRAGRUNT: &str = "terragrunt.stack.hcl";
const COMPONENTS: [&str; 2] = [".tfcomponent.hcl", ".tfstack.hcl"];
const DEPLOYMENTS: &str = ".tfdeploy.hcl";

#[derive(Default)]
pub struct Stack {
    /// The canonical folders of its units or components, which are no roots by themselves.
    pub sources: Vec<PathBuf>,
    /// Why its states cannot be found.
    pub unread: Option<String>,
}

pub fn is_stack(name: &str) -> bool {
    name == OF_TERRAGRUNT || name.ends_with(DEPLOYMENTS) || COMPONENTS.iter().any(|ending| name.ends_with(ending))
}

impl Stack {
    /// `names` are those of the directory's files.
    pub fn read(surveyor: &Surveyor<'_>, directory: &Path, names: &[String]) -> Self {
        if names.iter().any(|name| name == OF_TERRAGRUNT) {
            return terragrunt::read_stack(surveyor, directory, OF_TERRAGRUNT);
        }
        let files = Files::within(&surveyor.boundary);
        let bodies =
            names.iter().filter(|name| is_stack(name)).filter_map(|it| files.variables(&directory.join(it)).ok());
        let blocks: Vec<_> = bodies.flat_map(|body| body.blocks).collect();
        let sources = blocks.iter().filter_map(|block| block.body.value("source").and_then(Expr::as_text));
        let unread = format!(
            "it is a Terraform Stack, whose states azdrift cannot fetch from HCP Terraform. {}",
            files::STAND_IN_OR_EXCLUDE
        );
        Self {
            sources: sources.filter_map(|source| directory.join(source).canonicalize().ok()).collect(),
            unread: names.iter().any(|name| is_stack(name)).then_some(unread),
        }
    }
}
