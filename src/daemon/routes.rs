//! Every route.

use axum::Router;
use axum::routing::get;

use super::App;

pub fn routes(app: App) -> Router {
    Router::new().route("/healthz", get("ok\n")).with_state(app)
}
