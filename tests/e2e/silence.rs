//! A seeded property: an exposure in Azure is critical, lies in a gap, or is quieted by something that saw it.
//!
//! Each scan is a process of its own, with a database, a repository and rules. What is due comes from the story alone.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use strum::{EnumIter, IntoEnumIterator};

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::parts::{self, Part};

const CONFIG: [&str; 4] = ["--config", "azdrift.toml", "--format", "json"];
const SEEDS: u64 = 21;
const AZAPI: &str = "azapi_resource.logs";
const STATES: &str = "database = 'sqlite://drift.db'\n[[state]]\nuri = 'hub.tfstate'\n[[state]]\nuri = 'spoke.tfstate'\ndirectory = 'shop'\n";
/// None of these says `exposes = true`.
const BROAD_RULES: [&str; 4] = [
    "[[ignore]]\nkind = 'failed'\nreason = 'r'\n[[ignore]]\nkind = 'unmanaged'\nreason = 'r'\n",
    "[[ignore]]\nresource_id = '*'\nreason = 'r'\n",
    "[[ignore]]\nattribute = '*tls*'\nreason = 'r'\n",
    "[[severity]]\nstate = '*'\nseverity = 'info'\n",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter)]
enum Hole {
    Tls,
    AzapiTls,
    FailedRule,
    /// These two are in one hand-made security group.
    Ssh,
    Rdp,
    Container,
}

/// What the code says of the account's TLS version.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Code {
    Strong,
    Weak,
    Ignored,
    WeakByDefault,
    Unknown,
    Removed,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Toggle(Hole),
    Write(Code),
    Refresh,
    Acknowledge,
    Baseline,
    BroadRule(usize),
    Overwrite,
    /// For one scan, Azure refuses to list containers.
    Deny,
}

fn logs() -> String {
    in_shop("Microsoft.Storage/storageAccounts/stlogs")
}

fn by_hand() -> String {
    in_shop("Microsoft.Network/networkSecurityGroups/by-hand")
}

impl Hole {
    /// The resource that its finding is about.
    fn resource(self) -> String {
        match self {
            Self::Tls => shop().storage_account(),
            Self::AzapiTls => logs(),
            Self::FailedRule => format!("{}/securityRules/rdp", shop().security_group("front")),
            Self::Ssh | Self::Rdp => by_hand(),
            Self::Container => format!("{}/blobServices/default/containers/leak", shop().storage_account()),
        }
    }

    fn set(self, estate: &mut Estate, is_open: bool) {
        let rule = |name| format!("{}/securityRules/{name}", by_hand());
        let (id, mut part) = match self {
            Self::Tls | Self::AzapiTls => {
                return estate.set(&self.resource(), "minimumTlsVersion", if is_open { "TLS1_0" } else { "TLS1_2" });
            }
            Self::FailedRule => (self.resource(), parts::security_rule(&self.resource(), 200, "*", "3389")),
            Self::Ssh => (rule("ssh"), parts::security_rule(&rule("ssh"), 200, "*", "22")),
            Self::Rdp => (rule("rdp"), parts::security_rule(&rule("rdp"), 201, "*", "3389")),
            Self::Container => {
                (self.resource(), Part::new(&self.resource(), json!({}), json!({"publicAccess": "Blob"})))
            }
        };
        if self == Self::FailedRule {
            part.body["properties"]["provisioningState"] = json!("Failed");
        }
        if is_open { drop(estate.create(part)) } else { estate.cloud.delete(&id) }
    }
}

impl Code {
    fn text(self) -> String {
        let argument = match self {
            Self::Strong => "min_tls_version = \"TLS1_2\"",
            Self::Weak => "min_tls_version = \"TLS1_0\"",
            Self::Ignored => "lifecycle { ignore_changes = [min_tls_version] }",
            Self::WeakByDefault => "min_tls_version = var.tls",
            Self::Unknown => "min_tls_version = data.external.tls.result.version",
            Self::Removed => return format!("removed {{\nfrom = {ACCOUNT}\nlifecycle {{ destroy = false }}\n}}\n"),
        };
        format!(
            "variable \"tls\" {{ default = \"TLS1_0\" }}\nresource \"azurerm_storage_account\" \"files\" {{\n{argument}\n}}\n"
        )
    }
}

struct Story {
    scene: Scene,
    code: Code,
    rules: String,
    open: BTreeSet<Hole>,
    /// A baseline was taken while a scan reported these.
    in_baseline: BTreeSet<Hole>,
    acknowledged: BTreeSet<Hole>,
    /// By the last scan, whether or not they were acknowledged.
    reported: BTreeSet<Hole>,
    /// A refresh has copied these into the state.
    refreshed: BTreeSet<Hole>,
    findings: Vec<Value>,
    log: Vec<String>,
}

impl Story {
    fn new(seed: u64) -> Self {
        let scene = Scene::after(|estate| {
            estate.create(parts::security_group(&by_hand()));
            estate.create(parts::storage_account(&logs()));
            estate.set(&shop().storage_account(), "allowBlobPublicAccess", true);
            estate.cloud.put(&format!("{}/blobServices/default", shop().storage_account()), json!({}));
            let body = json!({"value": {"properties": {"minimumTlsVersion": "TLS1_2"}}, "type": ["object", {}]});
            estate.record(
                SPOKE,
                AZAPI,
                json!({"id": logs(), "type": "Microsoft.Storage/storageAccounts@2023-05-01", "body": body}),
            );
        });
        let (open, in_baseline, acknowledged, reported, refreshed, findings, rules) = Default::default();
        let log = vec![format!("seed {seed}")];
        Self { scene, code: Code::Unknown, rules, open, in_baseline, acknowledged, reported, refreshed, findings, log }
    }

    fn toggle(&mut self, hole: Hole) {
        let is_open = self.open.insert(hole) || !self.open.remove(&hole);
        self.scene.edit(|estate| hole.set(estate, is_open));
        self.acknowledged.remove(&hole);
        // Only an apply closes what a refresh took in, and it writes the state too.
        if self.refreshed.remove(&hole) {
            self.record(hole, "TLS1_2");
        }
    }

    fn record(&self, hole: Hole, version: &str) {
        self.scene.edit(|estate| match hole {
            Hole::Tls => estate.attributes(SPOKE, ACCOUNT)["min_tls_version"] = json!(version),
            _ => estate.attributes(SPOKE, AZAPI)["body"]["value"]["properties"]["minimumTlsVersion"] = json!(version),
        });
    }

    fn act(&mut self, step: Step) {
        self.log.push(format!("{step:?}"));
        match step {
            Step::Toggle(hole) => self.toggle(hole),
            Step::Write(code) => self.code = code,
            Step::Refresh => {
                self.refreshed = &self.open & &[Hole::Tls, Hole::AzapiTls].into();
                self.refreshed.iter().for_each(|hole| self.record(*hole, "TLS1_0"));
            }
            Step::Acknowledge => {
                for id in self.findings.iter().filter(|it| it["kind"] == "changed").map(|it| text(&it["id"])) {
                    self.scene
                        .run(&[&["acknowledge", id, "--reason", "r", "--for", "1d"], &DATABASE[..]].concat())
                        .exits(0);
                }
                self.acknowledged.extend(&self.reported);
            }
            Step::Baseline => {
                self.rules += &self.scene.run(&["baseline", "--config", "azdrift.toml"]).exits(0).stdout;
                self.in_baseline.extend(&self.reported);
            }
            Step::BroadRule(number) => self.rules += BROAD_RULES[number],
            Step::Overwrite => self.overwrite_state(),
            Step::Deny => self.scene.deny("/containers"),
        }
    }

    /// For two scans, the spoke's state is another environment's.
    fn overwrite_state(&mut self) {
        let group = format!("{}-dev", shop().group());
        self.scene.edit(|estate| estate.create(parts::group(&group, "dev")));
        let instances = json!([{"attributes": {"id": group}}]);
        let resource =
            json!({"mode": "managed", "type": "azurerm_resource_group", "name": "this", "instances": instances});
        self.scene
            .write(SPOKE, json!({"version": 4, "serial": 1, "lineage": "dev", "resources": [resource]}).to_string());
        for _ in 0..2 {
            let run = self.scene.run(&[&["scan"], &CONFIG[..]].concat());
            assert!(kinds(&run.report()).contains(&"state_emptied"), "{:#?}\n{run}", self.log);
        }
        self.scene.edit(|_| {});
    }

    /// Returns how each open hole was accounted for.
    fn scan(&mut self) -> Vec<(Hole, &'static str)> {
        self.scene.write(
            "shop/main.tf",
            format!("module \"network\" {{ source = \"acme/network/azurerm\" }}\n{}", self.code.text()),
        );
        self.scene.write("azdrift.toml", format!("{STATES}{}", self.rules));
        let is_denied = !self.scene.world().faults.is_empty();
        let run = self.scene.run(&[&["scan"], &CONFIG[..]].concat());
        self.scene.world().faults.clear();
        self.findings = run.findings();
        let has_gaps = run.report()["gaps"] != json!([]);
        let account = |hole: Hole| {
            let says_it = |it: &&Value| match hole {
                Hole::Ssh | Hole::Rdp => text(&it["summary"]).contains(&format!("holds {hole:?}").to_lowercase()),
                _ => it["exposes"] == true,
            };
            let finding = self.findings.iter().filter(says_it).find(|it| text(&it["resource_id"]) == hole.resource());
            let (is_tls, is_remembered) = (hole == Hole::Tls, self.reported.contains(&hole));
            match finding.filter(|it| it["severity"] == "critical" && it["settling"] == false) {
                Some(it) if it["acknowledged"].is_null() && run.code == 2 && self.refreshed.contains(&hole) => {
                    "critical after a refresh"
                }
                Some(it) if it["acknowledged"].is_null() && run.code == 2 => "critical",
                Some(_) if self.acknowledged.contains(&hole) => "acknowledged",
                None if self.in_baseline.contains(&hole) => "in a baseline",
                None if is_tls && matches!(self.code, Code::Weak | Code::Ignored) => "accepted by the code",
                None if hole == Hole::Container && is_denied && has_gaps && run.code != 0 => "in a gap",
                // What saw it has let it into the state, and nothing is left to compare.
                None if self.refreshed.contains(&hole) && !is_remembered && !(is_tls && self.code == Code::Strong) => {
                    "adopted"
                }
                _ => panic!("{hole:?} is quiet: {:#?}\n{run}", self.log),
            }
        };
        let accounts: Vec<_> = self.open.iter().map(|hole| (*hole, account(*hole))).collect();
        let is_reported = |how: &str| how.starts_with("critical") || how == "acknowledged";
        self.reported = accounts.iter().filter(|(_, how)| is_reported(how)).map(|(hole, _)| *hole).collect();
        for finding in self.findings.iter().filter(|it| it["exposes"] == true) {
            let is_true = self.open.iter().any(|hole| hole.resource() == text(&finding["resource_id"]));
            assert!(is_true, "{finding} exposes nothing: {:#?}", self.log);
        }
        accounts
    }
}

#[test]
fn an_exposure_is_critical_or_in_a_gap_or_quieted_by_what_saw_it() {
    use {Code::*, Hole::*, Step::*};
    // Each story takes the steps of one theme in a seeded order, and then in another.
    let themes: [&[Step]; 7] = [
        &[Toggle(Tls), Refresh, Write(WeakByDefault), Write(Removed)],
        &[Toggle(Tls), Refresh, Write(Strong), Write(Ignored), Write(Unknown)],
        &[Toggle(Tls), Write(Weak), Acknowledge, Write(Strong)],
        &[Toggle(Tls), Toggle(AzapiTls), Refresh, Overwrite],
        &[Toggle(Tls), BroadRule(2), BroadRule(3), Baseline],
        &[Toggle(Ssh), Toggle(Rdp), Toggle(FailedRule), Baseline],
        &[Toggle(Container), Toggle(FailedRule), BroadRule(0), BroadRule(1), Deny],
    ];
    let (mut holes, mut ways) = (BTreeSet::new(), BTreeSet::new());
    for (seed, theme) in (0..SEEDS).zip(themes.iter().cycle()) {
        let (mut story, mut rng, mut steps) = (Story::new(seed), Rng::with_seed(seed), theme.to_vec());
        story.scene.edit(|estate| estate.cloud.body(&shop().storage_account())["tags"] = json!({"note": "moved"}));
        story.scan();
        for round in 0..2 {
            rng.shuffle(&mut steps);
            // In half of the stories, the holes stay open through the second round.
            let is_due = |step: &&Step| round == 0 || !matches!(step, Toggle(_)) || seed % 2 == 1;
            for step in steps.iter().filter(is_due) {
                story.act(*step);
                for (hole, how) in story.scan() {
                    holes.insert(hole);
                    ways.insert(how);
                }
            }
        }
    }
    assert_eq!(holes, Hole::iter().collect());
    let all = [
        "critical",
        "critical after a refresh",
        "acknowledged",
        "in a baseline",
        "accepted by the code",
        "in a gap",
        "adopted",
    ];
    assert_eq!(ways, all.into());
}
