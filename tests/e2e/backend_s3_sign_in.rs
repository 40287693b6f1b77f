//! Each way to sign in to AWS, against one scripted server that stands for S3, STS, SSO and the metadata services.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::backend_tools::*;
use crate::harness::*;
use crate::repository_tools::backend;
use crate::simulator::entra::SECRET_MARK;
use crate::testing::tool;

const EXPIRY: &str = "2999-01-01T00:00:00Z";
const START_URL: &str = "https://sso.invalid/start";

/// The key that each request for the state was signed with, the paths of all other requests, and STS's forms.
#[derive(Default)]
struct Seen {
    keys: Vec<String>,
    paths: Vec<String>,
    forms: Vec<HashMap<String, String>>,
}

struct Aws {
    scene: Scene,
    endpoint: String,
    seen: Arc<Mutex<Seen>>,
    _runtime: tokio::runtime::Runtime,
}

/// A key's ID tells how it was come by: a role's is its name and what was shown for it.
fn answer(seen: &Mutex<Seen>, path: &str, headers: &HeaderMap, body: &str) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let signer = header("authorization").split(['=', '/']).nth(1).unwrap_or_default();
    let keys = |id| json!({"AccessKeyId": id, "SecretAccessKey": SECRET_MARK, "Token": SECRET_MARK, "Expiration": EXPIRY, "Code": "Success"});
    if path == "/states/app" {
        seen.lock().unwrap().keys.push(signer.to_owned());
        let head = [("etag", "\"1\""), ("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT")];
        return (head, json!({"version": 4, "resources": []}).to_string()).into_response();
    }
    seen.lock().unwrap().paths.push(path.to_owned());
    match path {
        "/" => {
            let form: HashMap<_, _> = url::form_urlencoded::parse(body.as_bytes()).into_owned().collect();
            seen.lock().unwrap().forms.push(form.clone());
            assume_role(&form, signer)
        }
        "/federation/credentials" if header("x-amz-sso_bearer_token") == SECRET_MARK => {
            let keys = json!({"accessKeyId": "sso", "secretAccessKey": SECRET_MARK, "sessionToken": SECRET_MARK, "expiration": 32e12 as u64});
            json!({"roleCredentials": keys}).to_string().into_response()
        }
        "/container" => keys("container").to_string().into_response(),
        "/latest/api/token" => ([("x-aws-ec2-metadata-token-ttl-seconds", "600")], "session").into_response(),
        "/latest/meta-data/iam/security-credentials/" => "node".into_response(),
        "/latest/meta-data/iam/security-credentials/node" => keys("instance").to_string().into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn assume_role(form: &HashMap<String, String>, signer: &str) -> Response {
    let (action, role) = (&form["Action"], form["RoleArn"].rsplit('/').next().unwrap());
    if role == "forbidden" {
        let error = format!("<Error><Code>AccessDenied</Code><Message>{SECRET_MARK}</Message></Error>");
        return (StatusCode::FORBIDDEN, format!("<ErrorResponse>{error}</ErrorResponse>")).into_response();
    }
    let shown = form.get("WebIdentityToken").map_or(signer, String::as_str);
    let keys = format!(
        "<AccessKeyId>{role}-by-{shown}</AccessKeyId><SecretAccessKey>{SECRET_MARK}</SecretAccessKey>\
         <SessionToken>{SECRET_MARK}</SessionToken><Expiration>{EXPIRY}</Expiration>"
    );
    format!("<{action}Response><{action}Result><Credentials>{keys}</Credentials></{action}Result></{action}Response>")
        .into_response()
}

fn arn(role: &str) -> String {
    format!("arn:aws:iam::123456789012:role/{role}")
}

impl Aws {
    fn start() -> Self {
        let (scene, seen) = (Scene::healthy(), Arc::<Mutex<Seen>>::default());
        let shared = Arc::clone(&seen);
        let handler =
            async move |uri: Uri, headers: HeaderMap, body: String| answer(&shared, uri.path(), &headers, &body);
        let (_runtime, endpoint) = serve(Router::new().fallback(handler));
        let (reader, forbidden) = (arn("reader"), arn("forbidden"));
        let sso = format!("sso_region = us-east-1\nsso_start_url = {START_URL}");
        let config = format!(
            "[profile base]\naws_access_key_id = base\naws_secret_access_key = {SECRET_MARK}\n\
             [profile role]\nrole_arn = {reader}\nsource_profile = base\n\
             [profile node]\nrole_arn = {reader}\ncredential_source = Ec2InstanceMetadata\n\
             [profile web]\nrole_arn = {reader}\nweb_identity_token_file = jwt\n\
             [profile people]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = Reader\n\
             [sso-session work]\n{sso}\n\
             [profile away]\n{sso}\nsso_account_id = 123456789012\nsso_role_name = Reader\n\
             [profile process]\ncredential_process = /bin/cat keys.json\n\
             [profile failing]\ncredential_process = /bin/cat {SECRET_MARK}\n\
             [profile refused]\nrole_arn = {forbidden}\nsource_profile = base\n\
             [profile broken]\nrole_arn = {reader}\nsource_profile = gone\n"
        );
        std::fs::create_dir_all(scene.folder.join(".aws/sso/cache")).unwrap();
        scene.write(".aws/config", config);
        let cache = format!(".aws/sso/cache/{}.json", hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, b"work")));
        scene.write(&cache, json!({"accessToken": SECRET_MARK, "expiresAt": EXPIRY}).to_string());
        scene.write(
            "keys.json",
            json!({"Version": 1, "AccessKeyId": "process", "SecretAccessKey": SECRET_MARK}).to_string(),
        );
        scene.write("jwt", "jwt");
        Self { scene, endpoint, seen, _runtime }
    }

    /// Scans one state with the most verbose log. Every endpoint is the scripted server, and so is the proxy.
    fn scan(&self, query: &str, credential: &str, variables: &[(&str, &str)]) -> (Run, Seen) {
        let state = format!("[[state]]\nuri = 's3://states/app?region=us-east-1{query}'\ncredential = 'own'");
        self.scene.write("azdrift.toml", format!("{state}\n[credential.own]\n{credential}"));
        let mut command = self.scene.command();
        command.args(["scan", "--config", "azdrift.toml"]).env("AZDRIFT_LOG", "trace");
        command.env("HOME", &self.scene.folder).env("PATH", "/bin").envs(variables.iter().copied());
        for name in ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"] {
            command.env(name, &self.endpoint);
        }
        (self.scene.finish(&mut command), std::mem::take(&mut self.seen.lock().unwrap()))
    }

    #[track_caller]
    fn signs_with(&self, key: &str, query: &str, credential: &str, variables: &[(&str, &str)]) -> Seen {
        let (run, seen) = self.scan(query, credential, variables);
        assert_eq!(seen.keys, [key], "{run}");
        seen
    }
}

#[test]
fn a_profile_signs_in_by_keys_a_role_a_web_identity_sso_or_a_process() {
    let aws = Aws::start();
    for (profile, key) in [
        ("base", "base"),
        ("role", "reader-by-base"),
        ("node", "reader-by-instance"),
        ("web", "reader-by-jwt"),
        ("people", "sso"),
        ("process", "process"),
    ] {
        aws.signs_with(key, "", "", &[("AWS_PROFILE", profile)]);
    }
}

#[test]
fn without_a_profile_the_workload_or_the_machine_signs_in() {
    let aws = Aws::start();
    let web = [("AWS_WEB_IDENTITY_TOKEN_FILE", "jwt"), ("AWS_ROLE_ARN", &arn("pod"))];
    let seen = aws.signs_with("pod-by-jwt", "", "", &web);
    assert_eq!(seen.paths, ["/", "/states/app.tflock"], "one sign-in serves the state and its lock");
    aws.signs_with(
        "container",
        "",
        "",
        &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/container", aws.endpoint))],
    );
    aws.signs_with("instance", "", "", &[]);
}

#[test]
fn the_states_own_profile_or_credential_goes_before_the_processs_keys() {
    let aws = Aws::start();
    let keys = [("AWS_ACCESS_KEY_ID", "shell"), ("AWS_SECRET_ACCESS_KEY", "key"), ("AWS_PROFILE", "base")];
    aws.signs_with("shell", "", "", &keys);
    aws.signs_with("reader-by-base", "&profile=role", "", &keys);
    aws.signs_with("sso", "", "AWS_PROFILE = 'people'", &keys);
    let web = format!("AWS_WEB_IDENTITY_TOKEN_FILE = 'jwt'\nAWS_ROLE_ARN = '{}'", arn("own"));
    aws.signs_with("own-by-jwt", "", &web, &keys);
}

#[test]
fn a_profile_that_fails_says_why_and_never_gives_way_to_the_machine() {
    let aws = Aws::start();
    for (profile, words) in [
        ("refused", "403 AccessDenied"),
        ("broken", "source_profile"),
        ("away", "aws sso login --profile away"),
        ("failing", "credential_process"),
        ("misspelt", "is not there"),
    ] {
        let (run, seen) = aws.scan("", "", &[("AWS_PROFILE", profile)]);
        run.exits(1).says(&format!("AWS profile {profile}")).says(words);
        assert!(seen.keys.is_empty() && seen.paths.iter().all(|path| path == "/"), "{profile}: {:?}", seen.paths);
    }
    aws.scene.write(".aws/credentials", format!("[base]\n{SECRET_MARK}\n"));
    aws.scan("", "", &[]).0.exits(1).says("malformed").says("line 2");
    aws.signs_with("shell", "", "", &[("AWS_ACCESS_KEY_ID", "shell"), ("AWS_SECRET_ACCESS_KEY", "key")]);
}

#[test]
fn a_saved_backends_roles_and_shared_files_are_followed() {
    let aws = Aws::start();
    aws.scene.write("more", format!("[extra]\naws_access_key_id = extra\naws_secret_access_key = {SECRET_MARK}\n"));
    aws.scene.write("empty", "");
    let variables = ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"];
    let (role, web) =
        (json!({"role_arn": arn("reader")}), json!({"role_arn": arn("web"), "web_identity_token": "jwt"}));
    for (mut config, key) in [
        (json!({"profile": "base", "assume_role": role}), "reader-by-base"),
        (json!({"profile": "base", "role_arn": arn("reader")}), "reader-by-base"),
        (json!({"assume_role_with_web_identity": web}), "web-by-jwt"),
        (json!({"assume_role_with_web_identity": web, "assume_role": role}), "reader-by-web-by-jwt"),
        (json!({"profile": "extra", "shared_credentials_file": "~/more"}), "extra"),
        (json!({"profile": "extra", "shared_credentials_files": ["~/empty", "~/more"]}), "extra"),
    ] {
        for (name, value) in [("bucket", "states"), ("key", "app"), ("region", "us-east-1")] {
            config[name] = json!(value);
        }
        let run = doctor_after_init(&aws.scene, "s3", config, &variables.map(|name| (name, aws.endpoint.as_str())));
        assert_eq!(std::mem::take(&mut aws.seen.lock().unwrap().keys), [key], "{run}");
    }
}

#[test]
fn a_roles_top_level_settings_reach_sts_as_opentofu_sends_them() {
    let aws = Aws::start();
    let settings = format!(
        r#"bucket = "states"
        key = "app"
        region = "us-east-1"
        profile = "base"
        use_path_style = true
        skip_credentials_validation = true
        skip_requesting_account_id = true
        role_arn = "{}"
        session_name = "nightly"
        external_id = "ours"
        assume_role_duration_seconds = 1200
        assume_role_policy = "{{\"Version\":\"2012-10-17\"}}"
        assume_role_policy_arns = ["arn:aws:iam::123456789012:policy/read"]
        assume_role_tags = {{ team = "shop" }}
        assume_role_transitive_tag_keys = ["team"]"#,
        arn("reader")
    );
    aws.scene.write("repo/main.tf", backend("s3", &settings));
    let (mut azdrift, mut tofu) = (aws.scene.command(), Command::new(tool("tofu")));
    azdrift.args(["doctor", "--repo", "repo"]);
    tofu.env_clear().args(["init", "-input=false"]).current_dir(aws.scene.folder.join("repo"));
    let [ours, theirs] = [azdrift, tofu].map(|mut command| {
        for name in ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"] {
            command.env(name, &aws.endpoint);
        }
        let run = Run::of(command.env("HOME", &aws.scene.folder));
        std::mem::take(&mut aws.seen.lock().unwrap().forms).pop().unwrap_or_else(|| panic!("{run}"))
    });
    assert_eq!([&theirs["DurationSeconds"], &theirs["Tags.member.1.Value"]], ["1200", "shop"]);
    assert_eq!(ours, theirs);
}
