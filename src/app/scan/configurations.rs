//! Reads the configuration of each state that has one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::states::Loaded;
use crate::estate::ScannedState;
use crate::model::report::Gap;
use crate::model::words::count;
use crate::terraform::configuration::{Configuration, Reader};
use crate::terraform::repository::{Checkout, FileStamps, RootModule, Unread, in_parallel};

/// `modules` has one entry for each state. Returns a gap for each checkout or root that changed meanwhile; such a
/// root's configuration counts as unread.
pub(super) fn read(
    reader: &Reader,
    modules: &[Option<Arc<RootModule>>],
    checkouts: &[Checkout],
    is_stored: bool,
    loaded: &mut Loaded,
) -> Vec<Gap> {
    let Loaded { states, sources, gaps, notes, .. } = loaded;
    let wanted = modules.iter().enumerate().filter(|(index, _)| states[*index].summary.error.is_none());
    let wanted: Vec<_> = wanted.filter_map(|(index, module)| Some((index, module.as_ref()?))).collect();
    let configurations = in_parallel(&wanted, |(index, module)| {
        let scanned = &states[*index];
        let read = module.read(reader, scanned.summary.workspace.as_deref(), &scanned.state);
        read.map(|code| if is_stored { code.with_whole_fingerprint() } else { code })
    });

    let now = FileStamps::default();
    let moved = checkouts.iter().filter(|checkout| checkout.has_moved());
    let mut changed: Vec<Gap> =
        moved.map(|checkout| unsteady(&checkout.shown, "a root may have been missed")).collect();
    for ((index, module), read) in wanted.into_iter().zip(configurations) {
        let state = &mut states[index];
        if module.has_moved(&now) {
            let gap = unsteady(&state.summary.name, "it was not used");
            state.configuration = Some(Configuration::unread(gap.clone()).into());
            changed.push(gap);
            continue;
        }
        let mut configuration = match read {
            Ok(configuration) => configuration,
            Err(Unread::Gap(gap)) => Configuration::unread(gap),
            Err(Unread::Unfetched(source, note)) => Configuration::unfetched(source, note),
            Err(Unread::Note(note)) => {
                notes.push(note);
                continue;
            }
        };
        let files = module.watch_too(std::mem::take(&mut configuration.files_read), &now);
        sources.data_files.extend(files.map(|files| (state.summary.name.clone(), files)));
        state.summary.unfetched =
            state.state.counted().filter(|it| configuration.unfetched_call(&it.address).is_some()).count();
        gaps.extend(configuration.gaps.iter().map(|gap| gap.clone().of_state(&state.summary.name)));
        notes.extend(configuration.notes.iter().cloned());
        state.configuration = Some(configuration.into());
    }
    notes.extend(note_on_unfetched(states));
    changed
}

fn note_on_unfetched(states: &[ScannedState]) -> Option<String> {
    let lacking: Vec<_> = states.iter().map(|state| &state.summary).filter(|it| it.unfetched > 0).collect();
    let place = match lacking[..] {
        [] => return None,
        [only] => only.name.clone(),
        _ => count(lacking.len(), "state"),
    };
    Some(format!(
        "Modules that are not fetched hold {} of {place}. With no code, their `ignore_changes` and their unapplied \
         edits are not seen.",
        count(lacking.iter().map(|it| it.unfetched).sum::<usize>(), "resource")
    ))
}

fn unsteady(name: &str, outcome: &str) -> Gap {
    let reason = format!("The configuration of {name} kept changing while it was read, so {outcome}. Scan again.");
    Gap::new(name, reason)
}

/// Roots share modules, and workspaces share a root.
pub(super) fn say_once(Loaded { gaps, notes, .. }: &mut Loaded) {
    let (mut places, mut seen_notes) = (HashMap::new(), HashSet::new());
    for gap in std::mem::take(gaps) {
        let place = *places.entry((gap.scope.clone(), gap.reason.clone())).or_insert(gaps.len());
        match gaps.get_mut(place) {
            None => gaps.push(gap),
            // One that names no state concerns them all.
            Some(first) if first.states.is_empty() || gap.states.is_empty() => first.states.clear(),
            Some(first) => first.states.extend(gap.states),
        }
    }
    notes.retain(|note| seen_notes.insert(note.clone()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_that_is_said_once_still_concerns_all_whom_it_did() {
        let (shared, general) = (|| Gap::new("modules/a.tf", "broken"), || Gap::new("root.hcl", "broken"));
        let gaps = vec![shared().of_state("hub"), general().of_state("hub"), shared().of_state("shop"), general()];
        let mut loaded = Loaded { gaps, ..Loaded::default() };
        say_once(&mut loaded);
        assert_eq!(loaded.gaps, [Gap { states: vec!["hub".into(), "shop".into()], ..shared() }, general()]);
    }
}
