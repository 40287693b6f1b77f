//! The mappings against the real provider, on a seeded sample of bodies made from Azure's API models.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{Sample, catalog, refreshed_samples};
use crate::model::report::Change;

const FULL: &str = include_str!("../catalog/tests/bodies.jsonl");
const SPARSE: &str = include_str!("../catalog/tests/sparse.jsonl");

/// What a scan finds in a resource's own body, or in that of the `child` with this path.
fn changes(terraform_type: &str, state: &Value, child: &str, body: &Value) -> Vec<Change> {
    let known = catalog().terraform(terraform_type).unwrap();
    let state = catalog().state_keep(known.name).project(state.clone()).value();
    let collection = child.split_once('/').map(|(collection, _)| format!("/{collection}")).unwrap_or_default();
    let body = catalog().arm_keep(&format!("{}{collection}", known.arm_type)).project(body.clone()).value();
    let here = known.attributes().iter().filter(|(_, it)| it.path.child.unwrap_or("").eq_ignore_ascii_case(child));
    here.flat_map(|(name, attribute)| super::attribute(name, attribute, &state, &body)).collect()
}

/// The top-level attributes in which a scan finds a difference.
fn named(sample: &Sample, state: &Value, body: &Value) -> BTreeSet<String> {
    changes(&sample.r#type, state, "", body).iter().map(|change| change.attribute.top().to_owned()).collect()
}

/// Where a scan differs with what the provider read from the same body.
fn alarms(samples: &[(Sample, [Value; 2])]) -> Vec<String> {
    let mut found = Vec::new();
    for (sample, states) in samples {
        for (state, body) in states.iter().zip(&sample.bodies) {
            found.extend(named(sample, state, body).iter().map(|attribute| format!("{}.{attribute}", sample.r#type)));
        }
    }
    found
}

/// What a refresh from the first body to the second changes and a scan does not name, and how much it changes in all.
fn misses(samples: &[(Sample, [Value; 2])]) -> (Vec<String>, usize) {
    let (mut missed, mut shown) = (Vec::new(), 0);
    for (sample, states) in samples {
        let (mut changed, seen) = (sample.changed(states), named(sample, &states[0], &sample.bodies[1]));
        // These are compared alike for every type, and not by its mappings.
        changed.retain(|name| name != "tags" && name != "location");
        shown += changed.len();
        missed.extend(changed.difference(&seen).map(|attribute| format!("{}.{attribute}", sample.r#type)));
    }
    (missed, shown)
}

#[test]
fn a_scan_is_silent_on_what_the_provider_read_and_names_what_a_refresh_would_change() {
    let samples = refreshed_samples(FULL);
    assert_eq!(alarms(&samples), [""; 0]);
    // The counts are exact, so that no mapping is lost unnoticed.
    let (missed, shown) = misses(&samples);
    assert_eq!((missed.len(), shown), (5, 229), "{missed:?}");
}

#[test]
fn a_scan_is_silent_on_sparse_bodies_and_names_what_comes_and_goes_between_them() {
    let samples = refreshed_samples(SPARSE);
    assert!(samples.len() >= 150, "only {} types were read", samples.len());
    assert_eq!(alarms(&samples), [""; 0]);
    let (missed, shown) = misses(&samples);
    assert_eq!((missed.len(), shown), (39, 246), "{missed:?}");
}

#[test]
#[ignore = "SURVEY names the output of tools/catalog/survey.py"]
fn a_scan_is_silent_on_a_survey_of_every_type() {
    #[derive(Deserialize)]
    struct Trial {
        r#type: String,
        state: Value,
        bodies: BTreeMap<String, Value>,
    }
    let survey = fs::read_to_string(env::var("SURVEY").unwrap()).unwrap();
    let mut alarms = Vec::new();
    for (line, text) in (1..).zip(survey.lines()) {
        let Trial { r#type, state, bodies } = serde_json::from_str(text).unwrap();
        // A member's body is its parent's.
        if catalog().terraform(&r#type).unwrap().mapping.member.is_none() {
            let found = bodies.iter().flat_map(|(child, body)| changes(&r#type, &state, child, body));
            alarms.extend(found.map(|it| format!("{line}\t{type}\t{}", serde_json::to_string(&it).unwrap())));
        }
    }
    assert!(alarms.is_empty(), "{} false alarms, by line:\n{}", alarms.len(), alarms.join("\n"));
}
