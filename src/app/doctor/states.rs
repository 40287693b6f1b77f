//! Whether each state can be fetched and parsed, whether it is locked, and whether its configuration can be read.

use std::collections::{BTreeSet, HashSet};

use futures::{StreamExt, stream};

use super::{Check, Health};
use crate::app::scan::ScanSettings;
use crate::app::scan::roster::{Entry, Roster};
use crate::input::Env;
use crate::model::lock::LockStatus;
use crate::model::report::StateSummary;
use crate::model::resource_id::ResourceId;
use crate::model::words::{count, instant};
use crate::remedy::{Terraform, release_step};
use crate::terraform::backend::Backends;
use crate::terraform::configuration::Reader;
use crate::terraform::repository::{RepoSpec, Unlocated, Unread, propose};
use crate::terraform::state::State;

const AT_ONCE: usize = 16;

/// A check for each state, in the order given, and the subscriptions that the states mention.
pub async fn check(backends: &Backends, env: &Env, settings: &ScanSettings) -> (Vec<Check>, BTreeSet<ResourceId>) {
    let reader = Reader::default();
    let roster = match Roster::draw_up(backends, env, settings, &reader).await {
        Ok(roster) => roster,
        Err(error) => return (vec![Check::of("states", Err(error))], BTreeSet::new()),
    };
    let proposals = proposals(settings, &roster.entries);
    let reads = stream::iter(roster.entries).map(|Entry { summary, located, module, .. }| async move {
        (summary, module, async { located?.read().await }.await)
    });
    let mut reads = reads.buffered(AT_ONCE);

    let (mut checks, mut subscriptions) = (Vec::new(), BTreeSet::new());
    let (mut gaps, mut notes) = (roster.gaps, roster.notes);
    while let Some((summary, module, outcome)) = reads.next().await {
        let subject = format!("state {}", summary.name);
        checks.push(match outcome {
            Ok((state, seen)) => {
                subscriptions.extend(mentioned(&state));
                if let Some(module) = module {
                    let read = module.read(&reader, summary.workspace.as_deref(), &state);
                    let (mut more_gaps, mut more_notes) =
                        read.map_or_else(Unread::into_gaps_and_notes, |it| (it.gaps, it.notes));
                    gaps.append(&mut more_gaps);
                    notes.append(&mut more_notes);
                }
                readable(subject, &summary, &state, seen.lock)
            }
            Err(error) => Check::of(subject, Err(error)),
        });
    }
    let mut seen = HashSet::new();
    let gaps =
        gaps.into_iter().map(|gap| Check::new(Health::Failed, format!("configuration {}", gap.scope), gap.reason));
    let notes = notes.into_iter().map(|note| Check::new(Health::Advice, "configuration", note));
    checks.extend(gaps.chain(notes).filter(|check| seen.insert((check.subject.clone(), check.result.clone()))));
    checks.extend(proposals);
    (checks, subscriptions)
}

/// For each repository, the table that would complete the backends that lack settings.
fn proposals(settings: &ScanSettings, entries: &[Entry]) -> Vec<Check> {
    let lacking = entries.iter().filter_map(|entry| {
        let unlocated: &Unlocated = entry.located.as_ref().err()?.downcast_ref()?;
        Some((entry.summary.name.as_str(), unlocated.lacking.as_deref()?))
    });
    let mut seen = HashSet::new();
    let proposal = |repo: &RepoSpec| {
        let roots: Vec<_> = lacking.clone().filter(|(_, root)| root.repo == repo.path).collect();
        let result = format!(
            "give the config these keys, to complete the backend of {}. Check them against the flags in your pipeline",
            count(roots.len(), "root")
        );
        let check = || Check::new(Health::Advice, format!("repository {}", repo.path.display()), result);
        (!roots.is_empty()).then(|| Check { fix: propose(repo, &roots).lines().map(String::from).collect(), ..check() })
    };
    settings.repos.iter().filter(|repo| seen.insert(&repo.path)).filter_map(proposal).collect()
}

/// As in a scan, a data source counts only if it lies in a resource group.
fn mentioned(state: &State) -> impl Iterator<Item = ResourceId> {
    let looked_up = state.lookups.iter().filter_map(|lookup| lookup.id.as_ref()?.group()?.subscription());
    state.instances.iter().filter_map(|instance| instance.id.as_ref()?.subscription()).chain(looked_up)
}

fn readable(subject: String, summary: &StateSummary, state: &State, lock: LockStatus) -> Check {
    let result = format!("readable; Azure resources: {}", state.counted().count());
    let lock = match lock {
        LockStatus::Free => return Check::new(Health::Ok, subject, result),
        LockStatus::Unknown => return Check::new(Health::Ok, subject, format!("{result}; lock unknown")),
        LockStatus::Held(lock) => lock,
    };
    let who = lock.who.map(|who| format!(" by {who}")).unwrap_or_default();
    let since = lock.since.map(|time| format!(" since {}", instant(time))).unwrap_or_default();
    let fix = vec![release_step(&lock.release, Terraform::of(Some(summary)))];
    Check { fix, ..Check::new(Health::Advice, subject, format!("{result}; locked{who}{since}")) }
}
