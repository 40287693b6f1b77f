//! The `pg` backend: the real Terraform, Postgres and PgBouncer.

use std::fs;
use std::process::Stdio;

use crate::backend_tools::*;
use crate::harness::*;
use crate::simulator::entra::CLIENT_SECRET;
use crate::simulator::tls::Certificates;
use crate::testing::{Postgres, Terraform};

#[test]
fn terraform_writes_to_postgres_and_azdrift_reads_it() {
    let (scene, postgres) = (Scene::healthy(), Postgres::start());
    let url = format!("{}?sslmode=disable", postgres.url().replace('@', &format!(":{CLIENT_SECRET}@")));
    let variables = [("PG_CONN_STR", url.as_str())];
    let look = || doctor(&scene, &format!("{url}&workspace=*"), &[]);
    both_are_read_and_the_lock_is_seen(&scene, "backend \"pg\" {}", &variables, "pg_terminate_backend", look);
    assert_eq!(locks(&doctor(&scene, "pg://?workspace=dev", &variables)), [false]);
    doctor(&scene, "pg://?schema_name=x%22;--", &variables).exits(1);
}

fn apply(terraform: &Terraform, url: &str, input: usize) {
    let code =
        format!("terraform {{\n  backend \"pg\" {{}}\n}}\nresource \"terraform_data\" \"a\" {{ input = {input} }}\n");
    fs::write(terraform.folder().join("main.tf"), code).unwrap();
    for arguments in [&["init"][..], &["apply", "-auto-approve"]] {
        let mut command = terraform.command();
        assert!(command.env("PG_CONN_STR", url).args(arguments).stdout(Stdio::null()).status().unwrap().success());
    }
}

#[test]
fn terraform_still_saves_through_a_pool_that_azdrift_has_used() {
    let (scene, postgres) = (Scene::healthy(), Postgres::start());
    let (_pool, url) = postgres.pool_of_one_session();
    let (terraform, url) = (Terraform::init(tempfile::tempdir().unwrap().path()), format!("{url}?sslmode=disable"));
    for input in 0..3 {
        apply(&terraform, &url, input);
        let run = doctor(&scene, &url, &[]);
        assert_eq!(locks(&run), [false], "{run}");
    }
}

#[test]
fn plain_text_and_a_strangers_certificate_are_refused_as_terraform_refuses_them() {
    let (scene, mut postgres) = (Scene::healthy(), Postgres::start());
    let (terraform, url) = (Terraform::init(tempfile::tempdir().unwrap().path()), postgres.url());
    apply(&terraform, &format!("{url}?sslmode=disable"), 0);
    let both_accept = |query: &str| {
        let url = format!("{url}{query}");
        let pull = terraform.command().env("PG_CONN_STR", &url).args(["state", "pull"]).output().unwrap();
        let run = doctor(&scene, &url, &[]);
        assert_eq!(locks(&run).len() == 1, pull.status.success(), "{query}: {run}");
        pull.status.success()
    };
    assert!(!both_accept(""));

    let [own, other] = [(); 2].map(|()| Certificates::generate(&["127.0.0.1"]).unwrap());
    postgres.restart_with_tls(&own.leaf, &own.leaf_key);
    scene.write("own.pem", own.authority);
    scene.write("other.pem", other.authority);
    let with_root = |name: &str| format!("?sslrootcert={}", scene.folder.join(name).display());
    assert!(both_accept("") && both_accept(&with_root("own.pem")) && !both_accept(&with_root("other.pem")));

    // The machine's own authorities stand for the public ones, which sign for whoever owns some host.
    let stranger = Certificates::generate(&["stranger.example"]).unwrap();
    postgres.restart_with_tls(&stranger.leaf, &stranger.leaf_key);
    scene.write("public.pem", stranger.authority);
    for mode in ["", "&sslmode=verify-ca"] {
        let url = format!("{url}{}{mode}", with_root("own.pem"));
        doctor(&scene, &url, &[("SSL_CERT_FILE", "public.pem")]).says("cannot connect to Postgres");
    }
}
