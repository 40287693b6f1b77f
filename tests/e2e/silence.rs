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
#[derive(Clone, Copy, Debug, PartialEq, EnumIter)]
enum Code {
    Strong,
    Weak,
    Ignored,
    WeakByDefault,
    Unknown,
    Removed,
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
        self.log.push(format!("{hole:?} is {}", if is_open { "opened" } else { "closed" }));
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

    fn act(&mut self, rng: &mut Rng, holes: &[Hole]) {
        let done = match rng.u8(..12) {
            0..3 => return self.toggle(*rng.choice(holes).unwrap()),
            3..6 if holes.contains(&Hole::Tls) => {
                self.code = rng.choice(Code::iter()).unwrap();
                format!("the code is {:?}", self.code)
            }
            6 | 7 if holes.contains(&Hole::Tls) => {
                self.refreshed = &self.open & &[Hole::Tls, Hole::AzapiTls].into();
                self.refreshed.iter().for_each(|hole| self.record(*hole, "TLS1_0"));
                "refresh".to_owned()
            }
            8 => {
                let ids = self.findings.iter().filter(|it| text(&it["resource_id"]) == holes[0].resource());
                for id in ids.map(|it| text(&it["id"])) {
                    self.scene
                        .run(&[&["acknowledge", id, "--reason", "r", "--for", "1d"], &DATABASE[..]].concat())
                        .exits(0);
                }
                self.acknowledged.extend(self.reported.iter().filter(|it| it.resource() == holes[0].resource()));
                "acknowledge".to_owned()
            }
            9 => {
                let rule = *rng.choice(&BROAD_RULES).unwrap();
                self.rules += rule;
                rule.to_owned()
            }
            10 => return self.overwrite_state(),
            3 | 4 | 6 | 11 => {
                self.rules += &self.scene.run(&["baseline", "--config", "azdrift.toml"]).exits(0).stdout;
                self.in_baseline.extend(&self.reported);
                "baseline".to_owned()
            }
            _ => return self.toggle(*rng.choice(holes).unwrap()),
        };
        self.log.push(done);
    }

    /// For two scans, the spoke's state is another environment's.
    fn overwrite_state(&mut self) {
        self.log.push("the state is overwritten for two scans".to_owned());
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
    fn scan(&mut self, is_denied: bool) -> Vec<(Hole, &'static str)> {
        self.scene.write(
            "shop/main.tf",
            format!("module \"network\" {{ source = \"acme/network/azurerm\" }}\n{}", self.code.text()),
        );
        self.scene.write("azdrift.toml", format!("{STATES}{}", self.rules));
        if is_denied {
            self.scene.deny("/containers");
        }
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
    use Hole::*;
    let (mut holes, mut ways) = (BTreeSet::new(), BTreeSet::new());
    for seed in 0..12 {
        let (mut story, mut rng) = (Story::new(seed), Rng::with_seed(seed));
        // A few holes at a time, so that the same one is opened, refreshed and quieted.
        let chosen: &[Hole] =
            [&[Tls][..], &[Tls, AzapiTls], &[Rdp, Ssh], &[Tls], &[Container, FailedRule], &[Tls]][seed as usize % 6];
        story.scene.edit(|estate| estate.cloud.body(&shop().storage_account())["tags"] = json!({"note": "moved"}));
        story.scan(false);
        for _ in 0..14 {
            story.act(&mut rng, chosen);
            let is_denied = chosen.contains(&Container) && rng.u8(..4) == 0;
            for (hole, how) in
                story.scan(is_denied).into_iter().chain(is_denied.then(|| story.scan(false)).into_iter().flatten())
            {
                holes.insert(hole);
                ways.insert(how);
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
