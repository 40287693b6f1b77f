//! State files on disk, laid out as Terraform's `local` backend does.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use chrono::{DateTime, Utc};
use tokio::fs;

use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::{Address, Backend, DEFAULT_WORKSPACE, LockStatus, Observation, Opened, is_workspace_name, lock};
use crate::model::lock::Release;

pub static KIND: Kind = Kind {
    blocks: &["local"],
    schemes: &["file"],
    settings: &[Settings("path workspace_dir", Way::Path, Guard::None)],
    uri: |block| {
        let file = match block.workspace {
            Some(name) => block.root.join(block.get("workspace_dir").unwrap_or(WORKSPACES)).join(name).join(STATE_FILE),
            None => block.root.join(block.get("path").unwrap_or(STATE_FILE)),
        };
        // A pipe or a device would hold up the scan.
        let is_odd = file.metadata().is_ok_and(|found| !found.is_file());
        ensure!(!is_odd, "{} is not a file: correct the backend's `path`", file.display());
        Ok(file.to_string_lossy().into_owned())
    },
    connect: |it| Box::pin(async move { Ok(Arc::new(Local::new(it).await?) as _) }),
};

pub const STATE_FILE: &str = "terraform.tfstate";
pub const WORKSPACES: &str = "terraform.tfstate.d";
pub const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";

pub struct Local {
    /// The default workspace's state.
    file: PathBuf,
    /// Holds the others.
    workspaces: PathBuf,
    implied_workspace: Option<String>,
}

impl Local {
    async fn new(Connection { address, spec, .. }: Connection<'_>) -> Result<Self> {
        ensure!(
            address.parameters.is_empty() && address.endpoint.is_none(),
            "a local state takes no setting but `workspace`: remove the others"
        );
        let mut file = path_of(address);
        if fs::metadata(&file).await.is_ok_and(|found| found.is_dir()) {
            file.push(STATE_FILE);
        }
        if let Some((root, name)) = workspace_of(&file) {
            let (file, workspaces) = (root.join(STATE_FILE), root.join(WORKSPACES));
            return Ok(Self { file, workspaces, implied_workspace: Some(name.to_owned()) });
        }
        // Terraform keeps them where it runs, whatever the default state's `path` is.
        let where_it_runs =
            spec.directory.as_ref().map(|root| Path::new(root).join(WORKSPACES)).filter(|it| it.is_dir());
        let workspaces = where_it_runs.unwrap_or_else(|| file.with_file_name(WORKSPACES));
        Ok(Self { file, workspaces, implied_workspace: None })
    }

    fn path(&self, workspace: Option<&str>) -> PathBuf {
        workspace.map_or_else(|| self.file.clone(), |name| self.workspaces.join(name).join(STATE_FILE))
    }
}

#[async_trait]
impl Backend for Local {
    fn place(&self, workspace: Option<&str>) -> Option<String> {
        let path = self.path(workspace);
        Some(format!("file://{}", path.canonicalize().unwrap_or(path).display()))
    }

    fn implied_workspace(&self) -> Option<&str> {
        self.implied_workspace.as_deref()
    }

    /// A bare file of another name may be a pulled copy of any workspace.
    fn selection(&self, workspace: Option<&str>, has_directory: bool) -> Option<String> {
        let is_in_place = has_directory || self.file.ends_with(STATE_FILE);
        workspace.or(is_in_place.then_some(DEFAULT_WORKSPACE)).map(String::from)
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        let mut found = workspaces_in(&self.workspaces)?;
        found.retain(|workspace| may_exist(&self.path(workspace.as_deref())));
        Ok(found)
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let path = self.path(workspace);
        let file = fs::File::open(&path).await.map_err(|error| unreadable(&path, &error))?;
        let metadata = file.metadata().await.map_err(|error| unreadable(&path, &error))?;
        crate::input::check_size(metadata.len())?;
        Ok(Opened { reader: Box::new(file.into_std().await), observation: observation(&path, &metadata).await })
    }

    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        let path = self.path(workspace);
        let metadata = fs::metadata(&path).await.map_err(|error| unreadable(&path, &error))?;
        Ok(observation(&path, &metadata).await)
    }
}

/// The default workspace, and then those that have a folder in `folder`, in order.
pub fn workspaces_in(folder: &Path) -> Result<Vec<Option<String>>> {
    let entries: Vec<_> = match folder.read_dir().and_then(Iterator::collect) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.with_context(|| format!("cannot list the workspaces in {}", folder.display()))?,
    };
    let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    let mut workspaces: Vec<_> = names.filter(|name| is_workspace_name(name)).map(Some).chain([None]).collect();
    workspaces.sort();
    Ok(workspaces)
}

/// A state that cannot be looked at counts, so that opening it says why.
pub fn may_exist(state: &Path) -> bool {
    !state.metadata().is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

pub fn path_of(address: &Address) -> PathBuf {
    PathBuf::from(match address.path.strip_prefix("localhost/") {
        Some(path) if address.scheme.is_some() => format!("/{path}"),
        _ => address.path.clone(),
    })
}

/// The directory and command of a local state that lies in, or just below, the directory of its configuration.
pub fn configuration_of(address: &Address) -> (Option<String>, Option<String>) {
    if !matches!(address.scheme.as_deref(), None | Some("file")) {
        return (None, None);
    }
    let path = path_of(address);
    let above = |name| path.ancestors().find(|above| above.ends_with(name));
    let directory = match above(TERRAGRUNT_CACHE).or_else(|| above(WORKSPACES)).or_else(|| above(STATE_FILE)) {
        Some(inside) => inside.parent(),
        None => path.is_dir().then_some(path.as_path()),
    };
    let is_terragrunt =
        above(TERRAGRUNT_CACHE).is_some() || directory.is_some_and(|it| it.join("terragrunt.hcl").exists());
    let directory = directory.and_then(Path::to_str).filter(|directory| !directory.is_empty());
    (directory.map(String::from), is_terragrunt.then(|| "terragrunt".to_owned()))
}

/// The root and name in `ROOT/terraform.tfstate.d/NAME/terraform.tfstate`.
pub fn workspace_of(file: &Path) -> Option<(&Path, &str)> {
    let folder = file.parent().filter(|_| file.ends_with(STATE_FILE))?;
    let workspaces = folder.parent().filter(|parent| parent.ends_with(WORKSPACES))?;
    Some((workspaces.parent()?, folder.file_name()?.to_str()?))
}

fn unreadable(path: &Path, error: &io::Error) -> anyhow::Error {
    let path = path.display();
    match error.kind() {
        ErrorKind::NotFound => anyhow!(
            "there is no file {path}: check the path and the workspace, \
             or for a remote state run `terraform state pull | azdrift scan --state -`"
        ),
        _ => anyhow!("cannot read {path} ({error}): check the path and its permissions"),
    }
}

async fn observation(path: &Path, metadata: &Metadata) -> Observation {
    // A pipe, as from `<(terraform state pull)`, has no version and no lock.
    if !metadata.is_file() {
        return Observation::UNSEEN;
    }
    let version = modified(metadata).map(|time| format!("{} {}", time.to_rfc3339(), metadata.len()));
    Observation { version, lock: lock(path).await }
}

async fn lock(state: &Path) -> LockStatus {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    let path = state.with_file_name(format!(".{name}.lock.info"));
    match fs::metadata(&path).await {
        // A repository may hold a link to a pipe or a device by this name.
        Ok(found) if found.is_file() && found.len() <= lock::MOST_BYTES => {
            let release = |_: Option<&str>| Release::DeleteFile(path.to_string_lossy().into_owned());
            fs::read(&path).await.map_or(LockStatus::Unknown, |info| lock::held(&info, modified(&found), release))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => LockStatus::Free,
        _ => LockStatus::Unknown,
    }
}

fn modified(metadata: &Metadata) -> Option<DateTime<Utc>> {
    metadata.modified().ok().map(DateTime::from)
}
