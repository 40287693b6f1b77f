//! Who gets in: tokens, sessions, and the real oauth2-proxy with an issuer on loopback. Also under a path prefix.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::Arc;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use axum::extract::{Query, Request};
use axum::http::HeaderMap;
use axum::response::Redirect;
use axum::routing::{any, get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use crate::backend_tools::serve;
use crate::browser::{sign_in, visit};
use crate::chromium::{Browser, ENTER};
use crate::daemon::{Daemon, RARELY, TOKEN};
use crate::harness::*;
use crate::manual::code_blocks;
use crate::simulator::Estate;
use crate::testing::{Process, free_port, tool};

const READ_TOKEN: &str = "a-token-that-only-reads";
const PROXY_SECRET: &str = "a-secret-that-the-proxy-knows";
const PERSON: &str = "kim@corp.example";

fn daemon_with(scene: &Scene, variables: &[(&str, &str)], flags: &[&str]) -> Daemon {
    let mut command = scene.command_on_states("serve");
    Daemon::of(scene, command.envs(variables.iter().copied()).args(["--schedule", RARELY]).args(flags))
}

fn acknowledge_on_the_page(browser: &Browser) {
    browser.press(".acknowledge summary", ENTER);
    browser.press("[name=reason]", &format!("Known{ENTER}"));
    browser.sees("UTC: Known");
}

/// Signs everyone in as [`PERSON`].
fn issuer() -> Router {
    let key = Arc::new(EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap());
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let (x, y) = key.public_key().as_ref()[1..].split_at(32);
    let keys = json!({"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "x": encode(x), "y": encode(y)}]});
    let own = |headers: &HeaderMap| format!("http://{}", headers["host"].to_str().unwrap());
    let describe = async move |headers: HeaderMap| {
        let at = |path| format!("{}{path}", own(&headers));
        Json(json!({
            "issuer": at(""), "authorization_endpoint": at("/authorize"), "token_endpoint": at("/token"),
            "jwks_uri": at("/keys"), "id_token_signing_alg_values_supported": ["ES256"],
        }))
    };
    let authorize = async |Query(asked): Query<HashMap<String, String>>| {
        let back = url::Url::parse_with_params(&asked["redirect_uri"], [("code", "1"), ("state", &asked["state"])]);
        Redirect::to(back.unwrap().as_str())
    };
    let token = async move |headers: HeaderMap| {
        let expires = chrono::Utc::now().timestamp() + 3600;
        let claims = json!({"iss": own(&headers), "aud": "azdrift", "sub": "1", "email": PERSON, "exp": expires});
        let signed = [json!({"alg": "ES256"}), claims].map(|part| encode(part.to_string().as_bytes())).join(".");
        let signature = encode(key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap().as_ref());
        let id_token = format!("{signed}.{signature}");
        Json(json!({"access_token": "unused", "token_type": "Bearer", "expires_in": 3600, "id_token": id_token}))
    };
    Router::new()
        .route("/.well-known/openid-configuration", get(describe))
        .route("/keys", get(Json(keys)))
        .route("/authorize", get(authorize))
        .route("/token", post(token))
}

#[test]
fn the_manuals_proxy_signs_a_person_in_under_a_prefix_and_their_name_is_recorded() {
    let (program, browser) = (tool("oauth2-proxy"), Browser::start());
    let scene = Scene::after(Estate::lose_link);
    let daemon = daemon_with(&scene, &[("AZDRIFT_PROXY_SECRET", PROXY_SECRET)], &["--path-prefix", "/drift"]);
    let ((_runtime, issuer), port) = (serve(issuer()), free_port());
    let page = format!("http://127.0.0.1:{port}/drift");
    let mut blocks = code_blocks(include_str!("../../docs/access.md"), "sh");
    let script = blocks
        .find(|block| block.contains("oauth2-proxy --"))
        .unwrap()
        .replace("oauth2-proxy --", "exec oauth2-proxy --");
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().env("PATH", program.parent().unwrap()).args(["-ec", &script]).stdout(Stdio::null());
    shell.envs([("ISSUER", &issuer), ("PAGE", &page), ("AZDRIFT", &daemon.url())]);
    shell.envs([("CLIENT_ID", "azdrift"), ("CLIENT_SECRET", "unchecked"), ("AZDRIFT_PROXY_SECRET", PROXY_SECRET)]);
    shell.envs([("COOKIE_SECRET", "0123456789abcdef0123456789abcdef"), ("OAUTH2_PROXY_COOKIE_SECURE", "false")]);
    shell
        .env("OAUTH2_PROXY_HTTP_ADDRESS", format!("127.0.0.1:{port}"))
        .env("OAUTH2_PROXY_PROXY_PREFIX", "/drift/oauth2");
    let mut proxy = Process::spawn(&mut shell);
    proxy.wait_for_port(port);

    browser.open(&format!("{page}?kind=orphaned"));
    browser.click("button[type=submit]");
    browser.sees("matches 1 of 1");
    browser.sees(PERSON);
    acknowledge_on_the_page(&browser);
    browser.sees(&format!("Acknowledged by {PERSON} until"));
    browser.click("#sign-out");
    browser.sees("Sign in with");
    browser.open(&format!("{page}/"));
    assert_eq!(browser.texts(".finding"), NOTHING);
}

#[test]
fn a_name_is_believed_only_where_a_proxy_is_configured_and_only_with_its_secret() {
    let scene = Scene::healthy();
    let trusting = daemon_with(&scene, &[("AZDRIFT_PROXY_SECRET", PROXY_SECRET)], &DATABASE);
    let other = daemon_with(&scene, &[("AZDRIFT_API_TOKEN", TOKEN)], &[]);
    let ask = |daemon: &Daemon, method, pair: &str, more| {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(pair));
        daemon
            .call_with(method, "/api/v1/scans", &[("authorization", &basic), ("x-forwarded-email", PERSON), more], "")
            .0
    };
    let (vouched, plain) = (format!("{PERSON}:{PROXY_SECRET}"), ("accept", "*/*"));
    assert_eq!(ask(&trusting, "GET", &vouched, plain), 200);
    assert_eq!(ask(&trusting, "POST", &vouched, ("sec-fetch-site", "cross-site")), 403);
    assert_eq!(ask(&other, "GET", &vouched, plain), 401);
    for pair in [PERSON, &format!("{PERSON}:"), &format!("{PERSON}:{TOKEN}"), &format!(":{PROXY_SECRET}")] {
        assert_eq!([ask(&trusting, "GET", pair, plain), ask(&other, "GET", pair, plain)], [401; 2], "{pair}");
    }
    assert!(trusting.call_with("GET", "/", &[], "").2.contains("only through its sign-in proxy"));
    scene.finish(scene.command_on_states("serve").env("AZDRIFT_PROXY_SECRET", "short")).exits(1).says("16 characters");
}

#[test]
fn the_read_token_reads_every_route_and_writes_to_none() {
    let scene = Scene::after(Estate::lose_link);
    let daemon = daemon_with(&scene, &[("AZDRIFT_API_TOKEN", TOKEN), ("AZDRIFT_READ_TOKEN", READ_TOKEN)], &[]);
    let id = text(&daemon.scan()["findings"][0]["id"]).to_owned();
    let bearer = format!("Bearer {READ_TOKEN}");
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let cookie = daemon.call_with("POST", "/sign-in", &form, &format!("token={READ_TOKEN}")).1["set-cookie"].clone();
    for header in [("authorization", bearer.as_str()), ("cookie", cookie.to_str().unwrap())] {
        for (path, methods) in daemon.json("GET", "/api/v1/openapi.json")["paths"].as_object().unwrap() {
            for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
                let status = daemon.call_with(&method, &path.replace("{id}", &id), &[header], "").0;
                // With no code, the finding has no patch.
                let read = if path.ends_with("/patch") { 404 } else { 200 };
                assert_eq!(status, if method == "GET" { read } else { 403 }, "{method} {path}");
            }
        }
        let page = daemon.call_with("GET", "/", &[header], "").2;
        assert!(
            page.contains("read-only")
                && page.contains(&id)
                && !page.contains("Scan now")
                && !page.contains("\"reason\"")
        );
    }
    let mut same = scene.command_on_states("serve");
    scene
        .finish(same.envs([("AZDRIFT_API_TOKEN", TOKEN), ("AZDRIFT_READ_TOKEN", TOKEN)]))
        .exits(1)
        .says("a value of its own");
}

#[test]
fn signing_out_ends_a_copied_cookie_on_every_replica_and_no_other_session() {
    let scene = Scene::healthy();
    let (daemon, browser) = visit(&scene, &DATABASE);
    let replica = Daemon::start(&scene, &[DATABASE[0], DATABASE[1], "--schedule", "off"]);
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let colleagues = daemon.call_with("POST", "/sign-in", &form, &format!("token={TOKEN}")).1["set-cookie"].clone();
    let copied = browser.session_cookie();
    let statuses = |cookie: &str| {
        [(&daemon, "/"), (&replica, "/api/v1/report")]
            .map(|(it, path)| it.call_with("GET", path, &[("cookie", cookie)], "").0)
    };
    assert_eq!(statuses(&copied), [200; 2]);
    browser.click("#sign-out button");
    browser.sees("AZDRIFT_API_TOKEN");
    assert_eq!([statuses(&copied), statuses(colleagues.to_str().unwrap())], [[401; 2], [200; 2]]);
}

#[test]
fn the_page_works_behind_a_proxy_that_strips_its_prefix() {
    let scene = Scene::after(Estate::lose_link);
    let (daemon, browser) = (Daemon::start(&scene, &[]), Browser::start());
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let upstream = daemon.url();
    let forward = async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let sent = client.request(head.method, format!("{upstream}{}", head.uri)).headers(head.headers).body(body);
        let answer = sent.send().await.unwrap();
        (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap())
    };
    let (_runtime, proxy) = serve(Router::new().nest_service("/tools/drift", any(forward)));
    sign_in(&browser, &format!("{proxy}/tools/drift/?kind=orphaned"));
    assert_eq!(browser.evaluate("getComputedStyle(document.querySelector('.bar')).display"), "flex");
    acknowledge_on_the_page(&browser);
    let addresses = "[...document.querySelectorAll('[href], [src], [action], [data-url]')]
        .map(it => new URL(it.href ?? it.src ?? it.dataset.url ?? it.action, location).pathname)";
    let paths: Vec<String> = serde_json::from_value(browser.evaluate(addresses)).unwrap();
    assert!(paths.len() > 15 && paths.iter().all(|path| path.starts_with("/tools/drift/")), "{paths:?}");
    browser.click("#sign-out button");
    browser.sees("AZDRIFT_API_TOKEN");
}

#[test]
fn the_demo_asks_for_the_token_that_is_set_and_says_so() {
    let scene = Scene::healthy();
    let demo = Daemon::of(&scene, scene.command().env("AZDRIFT_API_TOKEN", TOKEN).args(["demo", "--serve"]));
    assert_eq!(demo.call_with("GET", "/api/v1/report", &[], "").0, 401);
    assert_eq!(demo.json("GET", "/api/v1/report")["scan"]["estate"], "demo");
    assert!(demo.log().contains("It asks you to sign in"));
}
