//! `/api/v1`. The OpenAPI document is made from the same handlers as the routes.

mod findings;
mod plans;
mod problem;
mod report;
mod scans;

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use problem::{Problem, errors_as_problems};

use super::App;
use super::query::{self, Asked};
use super::routes::{USUAL_LIMIT, time_limit};
use crate::model::shell::Shell;
use crate::remedy::ImportFormat;

#[derive(OpenApi)]
#[openapi(security(("token" = [])), components(schemas(ImportFormat, Shell), responses(Problem)))]
struct Document;

pub fn routes() -> Router<App> {
    let plans = OpenApiRouter::new().routes(routes!(plans::post_plan)).route_layer(time_limit(plans::LONGEST_WAIT));
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(report::get_report))
        .routes(routes!(report::get_imports))
        .routes(routes!(report::list_states))
        .routes(routes!(findings::list_findings))
        .routes(routes!(findings::get_finding))
        .routes(routes!(findings::get_patch))
        .routes(routes!(findings::acknowledge, findings::undo_acknowledgement))
        .routes(routes!(scans::list_scans))
        .route_layer(time_limit(USUAL_LIMIT))
        .merge(plans)
        // A wait is bounded by the scan's own deadline.
        .routes(routes!(scans::start_scan))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let paths = Arc::new(json!(document.paths));
    router
        .route_layer(from_fn_with_state(paths, refuse_unknown_terms))
        .route("/api/v1/openapi.json", get(Json(document)))
}

/// A filter that a route does not take would otherwise give an answer that only looks filtered.
async fn refuse_unknown_terms(
    State(paths): State<Arc<Value>>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
    let parameters = paths[path.as_str()][method.as_str().to_lowercase()]["parameters"].as_array();
    let in_query = parameters.into_iter().flatten().filter(|parameter| parameter["in"] == "query");
    let known: Vec<_> = in_query.filter_map(|parameter| parameter["name"].as_str()).collect();
    match query::unknown_names(request.uri(), &known).first().filter(|_| parameters.is_some()) {
        Some(name) => {
            let detail = format!("this route does not take ?{name}=. It takes {}", known.join(", "));
            Err(Problem::new(StatusCode::BAD_REQUEST, detail))
        }
        None => Ok(next.run(request).await),
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Estate {
    /// The daemon's own unless given.
    estate: Option<String>,
}

impl Estate {
    fn name<'a>(&'a self, app: &'a App) -> &'a str {
        self.estate.as_deref().filter(|name| !name.is_empty()).unwrap_or(&app.estate)
    }
}
