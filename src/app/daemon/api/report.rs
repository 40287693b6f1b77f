//! The latest report, whole, as imports, or as a list of states.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{App, Asked, Estate, Problem};
use crate::app::daemon::reports;
use crate::model::report::{Report, StateList};
use crate::model::shell::Shell;
use crate::remedy::ImportFormat;
use crate::store::{FindingFilter, choice};

pub(super) async fn latest(app: &App, estate: &str, filter: &FindingFilter) -> Result<Report, Problem> {
    let report = reports::narrowed(&app.store, estate, filter).await?.ok_or_else(|| Problem::never_scanned(estate))?;
    match reports::mismatch(&report, filter).filter(|_| report.findings.is_empty()) {
        Some(reason) => Err(Problem::new(StatusCode::NOT_FOUND, reason)),
        None => Ok(report),
    }
}

/// The last scan, with every open finding, or with those that the filter chooses.
#[utoipa::path(get, path = "/api/v1/report", params(Estate, FindingFilter),
    responses((status = OK, description = "The report.", body = Report), (status = "default", response = Problem)))]
pub(super) async fn get_report(
    State(app): State<App>,
    Asked(estate): Asked<Estate>,
    Asked(filter): Asked<FindingFilter>,
) -> Result<Json<Report>, Problem> {
    latest(&app, estate.name(&app), &filter).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Options {
    /// `commands` unless given.
    #[serde(default, deserialize_with = "choice")]
    format: Option<ImportFormat>,
    /// `posix` unless given.
    #[serde(default, deserialize_with = "choice")]
    shell: Option<Shell>,
}

/// The imports that mend the open findings, or those that the filter chooses.
#[utoipa::path(get, path = "/api/v1/imports", params(Estate, Options, FindingFilter), responses(
    (status = OK, description = "A script, or import blocks.", body = String),
    (status = "default", response = Problem),
))]
pub(super) async fn get_imports(
    State(app): State<App>,
    Asked(estate): Asked<Estate>,
    Asked(options): Asked<Options>,
    Asked(filter): Asked<FindingFilter>,
) -> Result<String, Problem> {
    reports::check_importable(&filter).map_err(|reason| Problem::new(StatusCode::BAD_REQUEST, reason))?;
    let report = latest(&app, estate.name(&app), &filter).await?;
    Ok(reports::imports(&report, options.format.unwrap_or_default(), options.shell.unwrap_or_default()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Need {
    /// With `true`, only the states that need a plan.
    #[serde(default)]
    needs_plan: bool,
}

/// The states of the last scan, each with why it needs a plan and how it is run.
#[utoipa::path(get, path = "/api/v1/states", params(Estate, Need),
    responses((status = OK, description = "The states.", body = StateList), (status = "default", response = Problem)))]
pub(super) async fn list_states(
    State(app): State<App>,
    Asked(estate): Asked<Estate>,
    Asked(need): Asked<Need>,
) -> Result<Json<StateList>, Problem> {
    let estate = estate.name(&app);
    let report = app.store.latest_scan(estate).await?.ok_or_else(|| Problem::never_scanned(estate))?;
    Ok(Json(StateList::of(report, need.needs_plan)))
}
