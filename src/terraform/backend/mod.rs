//! Where states live. A backend lists workspaces, reads bytes and sees the lock; it never writes or locks.

mod address;
mod azurerm;
mod bucket;
mod command;
mod consul;
pub mod directory;
mod discovery;
mod gcs;
mod http;
mod kind;
mod kubernetes;
mod listing;
mod local;
mod lock;
mod pg;
mod s3;
mod spec;
mod stdin;
#[cfg(test)]
mod tests;
mod tfe;
mod vault;

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use tokio::runtime::Handle;

use self::address::Address;
pub use self::discovery::NoMatch;
pub use self::kind::unlisted;
use self::kind::{Connection, Kind};
pub use self::spec::StateSpec;
use crate::azure::Session;
use crate::model::credentials::without_credentials;
use crate::model::lock::LockStatus;
use crate::model::report::StateSummary;
use crate::net::retry::Backoff;
use crate::terraform::state::{self, State};

pub const DEFAULT_WORKSPACE: &str = "default";
const USE_COMMAND: &str = "Have a command print the state instead: add a [[state]] with that root as `directory` and \
                           `uri = \"command://terraform state pull\"`, or run `terraform state pull | azdrift scan --state -`";

#[derive(Debug, thiserror::Error)]
#[error("no workspace has a state there: check the address")]
pub struct NoWorkspace;

#[derive(Clone)]
pub struct Backends {
    session: Session,
}

/// One workspace's state.
#[derive(Clone)]
pub struct Located {
    pub name: String,
    /// `None` for the default workspace.
    pub workspace: Option<String>,
    /// What `TF_WORKSPACE` must be for a command to reach it. `None` if that is not known.
    selection: Option<String>,
    /// Where the configuration lives.
    pub directory: Option<String>,
    /// What stands for `terraform` there.
    pub command: Option<String>,
    /// The same for every address that means this state. It may hold a secret. `None` if the backend cannot tell.
    pub place: Option<String>,
    /// What a backend block that leads to it gives as its `identity`. It may hold a secret.
    pub identity: Option<String>,
    /// A glob or a list of workspaces named it.
    pub was_found: bool,
    /// Its variables are the process's, with the state's own laid over them.
    session: Session,
    backend: Arc<dyn Backend>,
}

struct Opened {
    /// Blocks, so it is read off the async threads. A download that is cut off is a read error.
    reader: Box<dyn Read + Send>,
    observation: Observation,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// Changes whenever the state is written.
    pub version: Option<String>,
    pub lock: LockStatus,
}

impl Observation {
    /// For a source that shows neither a version nor a lock.
    const UNSEEN: Self = Self { version: None, lock: LockStatus::Unknown };

    /// A lock that could not be read, then or now, is no sign of an apply.
    pub fn has_moved_since(&self, before: &Self) -> bool {
        let are_known = self.lock != LockStatus::Unknown && before.lock != LockStatus::Unknown;
        self.version != before.version || are_known && self.lock != before.lock
    }
}

/// The states of one Terraform configuration. A `workspace` of `None` is the default one.
#[async_trait]
trait Backend: Send + Sync {
    /// The workspace of an address that points straight at that workspace's state.
    fn implied_workspace(&self) -> Option<&str> {
        None
    }
    /// Whether the address itself stands for `workspace=*`.
    fn means_every_workspace(&self) -> bool {
        false
    }
    /// A state's name, where each workspace has an address of its own.
    fn own_name(&self, _workspace: Option<&str>) -> Option<String> {
        None
    }
    /// Where a state is kept, in one spelling.
    fn place(&self, _workspace: Option<&str>) -> Option<String> {
        None
    }
    /// What `TF_WORKSPACE` must be to reach a state, as far as the backend's layout tells.
    /// `has_directory` says that it is known to be some configuration's own state.
    fn selection(&self, workspace: Option<&str>, _has_directory: bool) -> Option<String> {
        Some(workspace.unwrap_or(DEFAULT_WORKSPACE).to_owned())
    }
    /// What stands between a key and a workspace's name, where one follows the other.
    fn workspace_mark(&self) -> Option<&'static str> {
        None
    }
    /// The backend of another state in the same bucket, which shares this one's connections and credential.
    fn sibling(&self, _address: &Address) -> Result<Option<Arc<dyn Backend>>> {
        Ok(None)
    }
    /// The workspaces that have a state.
    async fn workspaces(&self) -> Result<Vec<Option<String>>>;
    async fn open(&self, workspace: Option<&str>) -> Result<Opened>;
    async fn observe(&self, workspace: Option<&str>) -> Result<Observation>;
    /// Every key in the bucket or container that starts with `prefix`.
    async fn keys(&self, _prefix: &str) -> Result<Vec<String>> {
        bail!("this backend cannot list its states: name each one")
    }
}

impl Backends {
    pub fn new(session: Session) -> Self {
        Self { session }
    }

    async fn backend(address: &Address, spec: &StateSpec, session: &Session) -> Result<Arc<dyn Backend>> {
        if address.scheme.is_none() && address.path == "-" {
            return Ok(Arc::new(stdin::Stdin));
        }
        let scheme = address.scheme.as_deref().unwrap_or("file");
        let kind = Kind::of_scheme(scheme)
            .with_context(|| format!("azdrift has no backend for {scheme}://. {USE_COMMAND}"))?;
        (kind.connect)(Connection { address, spec, session, env: session.env() }).await
    }

    /// One state, or one for each workspace if the workspace is `*`. Only that needs the network.
    /// `listed_by` is the backend whose listing named it.
    async fn locate_exactly(&self, spec: &StateSpec, listed_by: Option<&dyn Backend>) -> Result<Vec<Located>> {
        spec.trust.iter().try_for_each(|trust| trust.check(self.session.env(), spec.credential.as_ref()))?;
        let address = Address::parse(spec)?;
        // States that have the same variables share one copy.
        let session = self.session.with_env(spec.env(self.session.env())?)?;
        let backend = match listed_by.map(|store| store.sibling(&address)).transpose()?.flatten() {
            Some(sibling) => sibling,
            None => Self::backend(&address, spec, &session).await?,
        };
        let asked = address.workspace.as_deref().or(backend.means_every_workspace().then_some("*"));
        let workspaces = match asked {
            None => vec![backend.implied_workspace().map(String::from)],
            Some(DEFAULT_WORKSPACE) => vec![None],
            Some("*") => {
                let mut found = backend.workspaces().await?;
                ensure!(!found.is_empty(), NoWorkspace);
                found.sort();
                found
            }
            Some(name) => {
                ensure!(
                    is_workspace_name(name),
                    "{name:?} is not the name of a workspace: give one name, or * for all"
                );
                vec![Some(name.to_owned())]
            }
        };
        let base = display_name(spec);
        let tell_apart = asked.is_some_and(|asked| asked == "*" || spec.name.is_none());
        let (directory, command) = local::configuration_of(&address);
        let (directory, command) = (spec.directory.clone().or(directory), spec.command.clone().or(command));
        let locate = |workspace: Option<String>| {
            let name = workspace.as_ref().filter(|_| tell_apart).map_or(base.clone(), |name| format!("{base}@{name}"));
            let told = backend.selection(workspace.as_deref(), directory.is_some());
            let named = address.workspace.clone().filter(|name| name != "*");
            let own = match address.scheme.as_deref() {
                None | Some("file") => backend.place(workspace.as_deref()),
                Some("tfe") => backend.own_name(workspace.as_deref()),
                _ => identity(spec, workspace.as_deref()),
            };
            Located {
                identity: own,
                selection: spec.selection.clone().or(told).or(named),
                name: backend.own_name(workspace.as_deref()).filter(|_| spec.name.is_none()).unwrap_or(name),
                place: backend.place(workspace.as_deref()).map(|place| format!("{place} {:?}", address.endpoint)),
                was_found: asked == Some("*"),
                workspace,
                directory: directory.clone(),
                command: command.clone(),
                session: session.clone(),
                backend: backend.clone(),
            }
        };
        Ok(workspaces.into_iter().map(locate).collect())
    }
}

impl Located {
    /// What is known of it before it is read.
    pub fn summary(&self) -> StateSummary {
        StateSummary {
            name: self.name.clone(),
            directory: self.directory.clone(),
            workspace: self.selection.clone(),
            command: self.command.clone(),
            ..StateSummary::default()
        }
    }

    pub fn is_local(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.starts_with("file:"))
    }

    /// Starts again if a download is cut off: the request's own retries end with the answer's head.
    pub async fn read(&self) -> Result<(State, Observation)> {
        let mut backoff = Backoff::new(self.session.timing());
        loop {
            let outcome = self.read_once().await;
            let broken = outcome.as_ref().err().and_then(|error| error.downcast_ref::<io::Error>());
            let timed_out = match broken.map(io::Error::kind) {
                Some(ErrorKind::ConnectionAborted) => false,
                Some(ErrorKind::TimedOut) => true,
                _ => return outcome,
            };
            if !backoff.wait(timed_out, None).await {
                return outcome;
            }
        }
    }

    async fn read_once(&self) -> Result<(State, Observation)> {
        let (Opened { reader, observation }, session) = (self.open().await?, self.session.clone());
        let read = move || {
            let unwrap = |key: &str, wrapped: &_| Handle::current().block_on(vault::unwrap(&session, key, wrapped));
            state::read_with(reader, session.env(), &unwrap)
        };
        Ok((tokio::task::spawn_blocking(read).await??, observation))
    }

    /// The state's version and lock, without a download.
    pub async fn observe(&self) -> Result<Observation> {
        self.backend.observe(self.workspace.as_deref()).await
    }

    async fn open(&self) -> Result<Opened> {
        self.backend.open(self.workspace.as_deref()).await
    }
}

/// Tells one workspace's state from others by its address alone. Two spellings of one address may differ in it.
fn identity(spec: &StateSpec, workspace: Option<&str>) -> Option<String> {
    let address = Address::parse(spec).ok()?;
    let workspace = workspace.unwrap_or(DEFAULT_WORKSPACE);
    match address.scheme.as_deref() {
        // These two have the workspace in their path.
        None | Some("file") => {
            let path = local::path_of(&address);
            Some(format!("file://{}", path.canonicalize().unwrap_or(path).display()))
        }
        Some("tfe") => Some(format!("tfe://{}", address.path)),
        // The names of accounts and buckets are global. Elsewhere, any setting may lead to another server.
        Some(scheme @ ("azurerm" | "gs" | "gcs")) => Some(format!("{scheme}://{} {workspace}", address.path)),
        Some("s3") => Some(format!(
            "s3://{} {:?} {:?} {workspace}",
            address.path,
            address.endpoint,
            address.get("workspace_key_prefix").filter(|_| workspace != DEFAULT_WORKSPACE)
        )),
        Some(scheme) => {
            Some(format!("{scheme}://{} {:?} {} {workspace}", address.path, address.parameters, address.settings))
        }
    }
}

/// The name that the config gives, else the path or URI without credentials or query.
pub fn display_name(spec: &StateSpec) -> String {
    spec.name.clone().unwrap_or_else(|| without_credentials(&address::without_secrets(&spec.uri)))
}

/// Whether two entries that give a state the same name also reach it the same way, and so mean the same state.
pub fn is_same_source(first: &StateSpec, second: &StateSpec) -> bool {
    let [first, second] = [first, second].map(|spec| {
        let Address { scheme, path, workspace, endpoint, parameters, .. } = Address::parse(spec).ok()?;
        let runs_in = spec.directory.as_ref().filter(|_| scheme.as_deref() == Some("command"));
        // The default name already holds the path and the workspace.
        let place = spec.name.as_ref().map(|_| (scheme, path, workspace));
        Some((place, runs_in, endpoint, parameters, &spec.credential_name))
    });
    first == second
}

/// The workspaces that `stem` has among the keys, where each follows it after `mark`.
fn marked_workspaces(keys: &[String], stem: &str, mark: &str) -> Vec<Option<String>> {
    let workspace = |rest: &str| match rest.strip_prefix(mark) {
        Some(name) => is_workspace_name(name).then(|| Some(name.to_owned())),
        None => rest.is_empty().then_some(None),
    };
    keys.iter().filter_map(|key| workspace(key.strip_prefix(stem)?)).collect()
}

fn is_workspace_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(|c: char| matches!(c, '/' | '\\' | '*') || c.is_control())
}
