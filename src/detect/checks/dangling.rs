//! `dangling`: a link, connection or peering whose target is gone.

use serde_json::Value;

use crate::azure::inventory::Resource;
use crate::detect::{Answer, Case, Decision, Ground, Subject, Verdict, health};
use crate::model::report::Kind;

pub(super) fn check<'a>(case: &Case<'a, '_>, subject: &Subject<'a>, resource: &Resource, body: &Value) -> Answer<'a> {
    let Some(target) = health::target_of(resource, body) else { return Ok(Decision::Clear) };
    let was_dangling = case.earlier(Kind::Dangling, subject).is_some();
    match case.azure.locate(&target) {
        Ok(Some(target)) if was_dangling => case.azure.confirm(target).map(|()| Decision::Clear),
        Ok(Some(_)) => Ok(Decision::Clear),
        // A target outside the scan may be another tenant's, which is healthy.
        Err(unknown) if unknown.is_final() && !was_dangling && !case.estate.is_scanned(&target) => Ok(Decision::Clear),
        Err(unknown) => Err(unknown),
        Ok(None) => {
            case.azure.confirm(resource)?;
            let verdict = case.verdict(Ground::Dangling, Subject { adoption: None, ..subject.clone() });
            Verdict { target: Some(target), ..verdict }.holds()
        }
    }
}
