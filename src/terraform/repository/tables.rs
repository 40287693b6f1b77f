//! Several `[[repo]]` tables, and several environments, may speak of one root. Each state is kept once, with one name.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::environment::Way;
use super::{FoundRoot, RepoSpec, Survey, files, survey};
use crate::input::Env;
use crate::terraform::configuration::Reader;

/// What one table makes of a root in one environment.
struct Claim {
    root: FoundRoot,
    table: usize,
    /// How deep the table's folder lies. A table for fewer roots knows more of them.
    depth: usize,
    /// The table says where states lie.
    is_told: bool,
}

/// Each table's survey. A root is in that of the first table that holds it, and has its name from there.
pub fn survey_all(specs: &[RepoSpec], env: &Env, reader: &Reader) -> Result<Vec<Survey>> {
    let mut surveys = specs.iter().map(|spec| survey(spec, env, reader)).collect::<Result<Vec<_>>>()?;
    let (mut places, mut groups) = (HashMap::<PathBuf, usize>::new(), Vec::<Vec<Claim>>::new());
    for (table, (survey, spec)) in surveys.iter_mut().zip(specs).enumerate() {
        let (depth, is_told) = (survey.checkout.top.real.components().count(), spec.has_backend_settings());
        for root in std::mem::take(&mut survey.roots) {
            let place = *places.entry(root.module.directory.clone()).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(Claim { root, table, depth, is_told });
        }
    }
    let (mut names, mut used, mut passed_over) = (HashSet::new(), HashSet::new(), HashMap::new());
    for claims in groups {
        let (first, mut name) = (claims[0].table, claims[0].root.name.clone());
        if claims[0].root.has_backend() && !names.insert(name.clone()) {
            let shorter =
                std::mem::replace(&mut name, files::join(&surveys[first].checkout.shown, &claims[0].root.name));
            surveys[first].notes.push(format!("Two repositories have a root {shorter}, so the later is named {name}."));
        }
        let tables: HashSet<_> = claims.iter().map(|claim| claim.table).collect();
        let kept = named(merged(without_stopgaps(claims)));
        used.extend(kept.iter().map(|claim| claim.table));
        passed_over.extend(tables.into_iter().map(|table| (table, name.clone())));
        surveys[first].roots.extend(kept.into_iter().map(|claim| claim.root.renamed(&name)));
    }
    for (table, (survey, spec)) in surveys.iter_mut().zip(specs).enumerate() {
        let title = format!("The [[repo]] table number {}, for {},", table + 1, survey.checkout.shown);
        match passed_over.get(&table) {
            _ if used.contains(&table) => {}
            Some(_) if !spec.has_settings() => {}
            Some(root) => survey.notes.push(format!(
                "{title} is not used: it leads only to states that another table has, such as that of {root}. \
                 Give it a backend of its own, or merge the two."
            )),
            None if specs.len() > 1 => survey.notes.push(format!("{title} is not used: there is no root in it.")),
            None => {}
        }
    }
    Ok(surveys)
}

/// A backend that cannot be completed is no gap where it was only tried, or where a table that knows more completes it.
fn without_stopgaps(mut claims: Vec<Claim>) -> Vec<Claim> {
    let is_replaced = |one: &Claim| {
        let knows_more = |other: &Claim| other.depth > one.depth || other.is_told && !one.is_told;
        let is_its = |other: &Claim| one.root.environment.is_none() || one.root.environment == other.root.environment;
        one.root.way == Way::Besides
            || claims.iter().any(|it| it.root.way != Way::Besides && knows_more(it) && is_its(it))
    };
    let mut is_kept = Vec::from_iter(claims.iter().map(|it| it.root.states.is_ok() || !is_replaced(it))).into_iter();
    claims.retain(|_| is_kept.next().unwrap_or(true));
    claims
}

/// Of two claims to one state, the first gives the name, and the one that says more gives the rest.
fn merged(claims: Vec<Claim>) -> Vec<Claim> {
    let mut counts = HashMap::<_, usize>::new();
    for claim in claims.iter().filter(|it| it.root.way == Way::ByFiles) {
        *counts.entry((claim.table, claim.root.identity.clone())).or_default() += 1;
    }
    let mut kept = Vec::<Claim>::new();
    for mut claim in claims {
        let is_shared = counts.get(&(claim.table, claim.root.identity.clone())).is_some_and(|count| *count > 1);
        let is_same = |first: &&mut Claim| match &claim.root.identity {
            // Two environments with one state are a gap, unless the root has that state whatever they say.
            Some(own) => {
                first.root.identity.as_ref() == Some(own)
                    && (first.table, first.root.way) != (claim.table, claim.root.way)
            }
            None => first.root.identity.is_none() && first.root.environment == claim.root.environment,
        };
        let Some(first) = kept.iter_mut().find(is_same) else {
            kept.push(claim);
            continue;
        };
        let says_more = claim.depth > first.depth
            || first.root.environment.is_none()
                && (claim.root.way == Way::ByFiles || claim.root.environment.is_some())
                && (first.table == claim.table || !first.is_told && first.depth == claim.depth);
        if claim.root.way != Way::ByFiles && claim.root.states.is_ok() {
            first.root.suffix = None;
        }
        if says_more && !(is_shared && claim.root.way == Way::ByFiles) && claim.root.way != Way::Besides {
            claim.root.suffix = first.root.suffix.take();
            *first = claim;
        }
    }
    kept
}

/// One state has the root's own name. Each other one that would have it takes its environment's, or a number.
fn named(mut claims: Vec<Claim>) -> Vec<Claim> {
    // A root without a state in its usual place leaves its name to a table that says where the state is.
    let is_vacant = |it: &Claim| it.root.states.as_ref().is_ok_and(Vec::is_empty) && it.root.environment.is_none();
    if !claims.iter().all(is_vacant) {
        claims.retain(|claim| !is_vacant(claim));
    }
    let mut taken = HashSet::new();
    for Claim { root, .. } in &mut claims {
        let base = root.environment.clone().unwrap_or_else(|| "backend".to_owned());
        let numbered = (2..).map(|number| Some(format!("{base}-{number}")));
        let mut suffixes = [root.suffix.clone(), Some(base.clone())].into_iter().chain(numbered);
        root.suffix = suffixes.find(|suffix| taken.insert(suffix.clone())).flatten();
    }
    claims
}
