//! What the search works on: each deployment as it is, each wish's candidates, and the files that they are in.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::super::evaluate::{Effects, Evaluator, Terraform, Trail};
use super::super::expand::MovedState;
use super::super::files::Draft;
use super::super::layout::Layout;
use super::super::tree::ModuleTree;
use super::super::variables::RootVariables;
use super::super::{Reader, Root};
use super::check;
use super::document::Document;
use super::guide::Guide;
use super::{Deployment, Goal, Wish};
use crate::model::address::Address;
use crate::terraform::repository::in_parallel;

/// A deployment gets as many trials as evaluate this many instances, and never fewer than `LEAST_TRIALS`.
const EFFORT: usize = 100_000;
const LEAST_TRIALS: usize = 24;

type Documents = HashMap<Arc<Path>, Arc<OnceLock<Result<Arc<Document>, String>>>>;

pub struct Workshop<'w> {
    reader: &'w Reader,
    pub deployments: &'w [Deployment<'w>],
    pub wishes: &'w [Wish],
    /// The numbers of each deployment's wishes.
    by_deployment: Vec<Vec<usize>>,
    obeys_ignores: bool,
    /// The deployments that read each file or directory.
    readers: HashMap<PathBuf, Vec<usize>>,
    /// The links that lead to each file.
    links: HashMap<PathBuf, Vec<PathBuf>>,
    originals: Vec<OnceLock<Option<Original>>>,
    /// How often each deployment has been evaluated with a draft.
    trials: Vec<AtomicUsize>,
    documents: Mutex<Documents>,
}

pub struct Original {
    pub effects: Effects,
    /// The state keeps its addresses while edits are tried, so that a move changes no reference.
    layout: Layout,
}

/// What tracing a wish gave.
pub enum Traced {
    Needless,
    Trail(Trail),
}

impl<'w> Workshop<'w> {
    pub fn open(reader: &'w Reader, deployments: &'w [Deployment<'w>], wishes: &'w [Wish]) -> (Self, Vec<Traced>) {
        let mut by_deployment = vec![Vec::new(); deployments.len()];
        wishes.iter().enumerate().for_each(|(at, wish)| by_deployment[wish.deployment].push(at));
        let mut workshop = Self {
            reader,
            deployments,
            wishes,
            by_deployment,
            obeys_ignores: !wishes.iter().any(|wish| matches!(wish.goal, Goal::Ignore { .. })),
            readers: HashMap::new(),
            links: HashMap::new(),
            originals: deployments.iter().map(|_| OnceLock::new()).collect(),
            trials: deployments.iter().map(|_| AtomicUsize::new(0)).collect(),
            documents: Mutex::default(),
        };
        workshop.index();
        let wishing = Vec::from_iter((0..deployments.len()).filter(|at| !workshop.by_deployment[*at].is_empty()));
        let mut traced = Vec::from_iter(wishes.iter().map(|_| Traced::left("its code could not be read".to_owned())));
        for (at, one) in in_parallel(&wishing, |at| workshop.study(*at)).into_iter().flatten() {
            traced[at] = one;
        }
        (workshop, traced)
    }

    fn index(&mut self) {
        for (at, deployment) in self.deployments.iter().enumerate() {
            for path in &deployment.paths {
                self.readers.entry(path.clone()).or_default().push(at);
            }
        }
        for (path, own) in self.readers.clone() {
            let entries = path.read_dir().into_iter().flatten().flatten();
            let links =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|it| it.path());
            for alias in links.chain([path]) {
                if let Some(real) = alias.canonicalize().ok().filter(|real| *real != alias) {
                    self.readers.entry(real.clone()).or_default().extend(&own);
                    self.links.entry(real).or_default().push(alias);
                }
            }
        }
    }

    /// A deployment may be named twice.
    pub fn readers_of(&self, file: &Path) -> impl Iterator<Item = usize> {
        file.ancestors().take(2).filter_map(|path| self.readers.get(path)).flatten().copied()
    }

    /// The error says why the file is not edited.
    pub fn document(&self, file: &Arc<Path>, deployment: usize) -> Result<Arc<Document>, String> {
        let cell =
            self.documents.lock().unwrap_or_else(PoisonError::into_inner).entry(file.clone()).or_default().clone();
        let root = self.deployments[deployment].root.as_ref().ok_or("its code could not be read")?;
        cell.get_or_init(|| Document::read(file, &root.boundary).map(Arc::new)).clone()
    }

    pub fn draft(&self, texts: impl Iterator<Item = (Arc<Path>, Arc<str>)>) -> Draft {
        let each = texts.flat_map(|(file, text)| {
            let links = self.links.get(&*file).into_iter().flatten().cloned();
            links.chain([file.to_path_buf()]).map(move |path| (path, text.clone()))
        });
        Draft(Some(Arc::new(each.collect())))
    }

    /// `None` if its code could not be found.
    pub fn original(&self, deployment: usize) -> Option<&Original> {
        if self.originals[deployment].get().is_none() {
            self.study(deployment);
        }
        self.originals[deployment].get()?.as_ref()
    }

    /// Evaluates a deployment as it is, and traces its wishes.
    fn study(&self, at: usize) -> Vec<(usize, Traced)> {
        let deployment @ Deployment { root: Some(root), state, .. } = &self.deployments[at] else {
            _ = self.originals[at].set(None);
            return Vec::new();
        };
        let tree = ModuleTree::read(root, &self.reader.modules);
        let layout = Layout::of(root, &tree.root, state);
        let wished = self.wished(at, &[]);
        let (effects, traced) = self.evaluate(root, tree, &layout, at, &wished, |evaluator, effects| {
            let own = &self.by_deployment[at];
            let wishes = own.iter().map(|at| &self.wishes[*at]);
            let standpoints = check::standpoints(effects, wishes.clone(), state.written_by);
            let mut guide = Guide::new(evaluator, deployment, wishes.clone());
            let each = wishes.zip(standpoints).map(|(wish, it)| it.then(|written| guide.trace(&wish.goal, &written)));
            own.iter().copied().zip(each).collect()
        });
        _ = self.originals[at].set(Some(Original { effects, layout }));
        traced
    }

    /// Counts one trial. False once the deployment has had its share, so that no scan's time is spent on failures.
    pub fn may_try(&self, at: usize, effects: &Effects) -> bool {
        self.trials[at].fetch_add(1, Ordering::Relaxed) < LEAST_TRIALS.max(EFFORT / (1 + effects.resources.len()))
    }

    /// The effects of a deployment's code with the draft in it, and its layout if that is asked for.
    pub fn with_draft(
        &self,
        at: usize,
        draft: &Draft,
        new: &[&Address],
        needs_layout: bool,
    ) -> Option<(Effects, Option<Layout>)> {
        let (deployment, original) = (&self.deployments[at], self.original(at)?);
        let root = Root { draft: draft.clone(), ..deployment.root.clone()? };
        let tree = ModuleTree::read(&root, &self.reader.modules);
        let layout = needs_layout.then(|| Layout::of(&root, &tree.root, deployment.state));
        Some((self.evaluate(&root, tree, &original.layout, at, &self.wished(at, new), |_, _| ()).0, layout))
    }

    fn wished<'s>(&'s self, at: usize, new: &[&'s Address]) -> HashSet<&'s Address> {
        let own = self.by_deployment[at].iter().filter_map(|wish| match &self.wishes[*wish].goal {
            Goal::Ignore { address, .. } => Some(address),
            goal => goal.setting().map(|setting| &setting.address),
        });
        own.chain(new.iter().copied()).collect()
    }

    fn evaluate<T>(
        &self,
        root: &Root,
        ModuleTree { root: node, mut gaps, .. }: ModuleTree,
        layout: &Layout,
        at: usize,
        wished: &HashSet<&Address>,
        then: impl for<'a> FnOnce(&mut Evaluator<'a, Terraform<'a>>, &Effects) -> T,
    ) -> (Effects, T) {
        let moved = MovedState::of(self.deployments[at].state, layout);
        let variables = RootVariables::read(root, &node.module, &mut gaps);
        let mut evaluator = moved.evaluator(root, &node, &variables, self.reader);
        let mut effects = Effects::of(
            &mut evaluator,
            &|address| wished.contains(address),
            self.obeys_ignores,
            root.draft == Draft::default(),
        );
        effects.gap = gaps.into_iter().next().map(|gap| gap.reason).or(effects.gap).or_else(|| {
            let [one, other] = variables.rivals.as_ref()?;
            Some(format!(
                "{one} and {other} seem to be for environments that azdrift cannot tell apart, and an edit would reach \
                 both. Name this one's in `var_files`"
            ))
        });
        let result = then(&mut evaluator, &effects);
        (effects, result)
    }
}

impl Traced {
    pub fn left(reason: String) -> Self {
        Self::Trail(Trail { candidates: Vec::new(), obstacle: Some(reason) })
    }
}
