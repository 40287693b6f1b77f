//! Seeded faults. What befalls a request depends on the seed and its URL, not on the order of requests.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use serde_json::{Value, json};
use strum::{EnumIter, IntoEnumIterator};
use url::Url;

use super::entra::SECRET_MARK;
use super::server::{Reply, Request};

const FOREIGN_HOST: &str = "elsewhere.invalid";
/// Marks the link that an empty page gives, so that the page behind it is served.
const AFTER_EMPTY: &str = "afterEmptyPage";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumIter)]
pub enum Fault {
    Throttled,
    ServerError,
    ForbiddenGroup,
    ForbiddenSubscription,
    Reset,
    Stall,
    HtmlPage,
    EmptyPage,
    LoopingLink,
    ForeignLink,
    /// Lists leave out a group that the caller may not read.
    UnreadableRows,
    /// Lists leave out what they have not caught up with.
    LaggingRows,
    ExpiredToken,
}

/// How much of a reply arrives.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    HalfThenReset,
    HalfThenSilence,
}

#[derive(Clone, Debug)]
struct Rule {
    fault: Fault,
    /// Of the URLs, or of the rows.
    percent: u8,
    /// How many attempts at one URL fail.
    attempts: u32,
    /// A lower-cased group ID.
    group: String,
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    seed: u64,
    rules: Vec<Rule>,
    /// The most seconds that a 429 asks for.
    pub longest_pause: u32,
    attempts: HashMap<String, u32>,
    requests: u32,
    expiry: u32,
    pub fired: BTreeSet<Fault>,
    /// The lower-cased IDs that some list left out without a word.
    pub omitted: BTreeSet<String>,
}

impl Schedule {
    /// One to three faults. `groups` are the IDs of those that may be closed to the caller.
    pub fn generate(seed: u64, groups: &[String]) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let faults: Vec<Fault> = Fault::iter().collect();
        let count = rng.usize(1..=3);
        let mut rule = || Rule {
            fault: faults[rng.usize(..faults.len())],
            percent: [10, 25, 50, 100][rng.usize(..4)],
            attempts: [1, 3, u32::MAX][rng.usize(..3)],
            group: groups[rng.usize(..groups.len())].to_lowercase(),
        };
        let rules = (0..count).map(|_| rule()).collect();
        Self { seed, rules, longest_pause: u32::MAX, expiry: rng.u32(1..20), ..Self::default() }
    }

    /// What a sign-in gives now. It is the only token that is accepted.
    pub fn token(&self) -> String {
        let has_expired = self.requests > self.expiry && self.rules.iter().any(|it| it.fault == Fault::ExpiredToken);
        format!("{SECRET_MARK}-{}-token", if has_expired { "second" } else { "first" })
    }

    /// What the client gets in place of `truth`.
    pub fn distort(&mut self, url: &Url, request: &Request, token: &str, truth: Reply) -> (Reply, Delivery) {
        self.requests += 1;
        if token != self.token() {
            self.fired.insert(Fault::ExpiredToken);
            return (Reply::error(401, "ExpiredAuthenticationToken", &format!("{token} expired.")), Delivery::Whole);
        }
        // The Activity Log's filter holds the time, which must not decide a request's fate.
        let query = BTreeSet::from_iter(url.query_pairs().filter(|(name, _)| name != "$filter"));
        let key = format!("{} {query:?}", url.path());
        let attempt = *self.attempts.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        let (mut reply, mut delivery) = (truth, Delivery::Whole);
        for rule in self.rules.clone() {
            let mut rng = self.rng(rule.fault, &key);
            let is_hit = rng.u8(..100) < rule.percent;
            let fails = is_hit && attempt < rule.attempts;
            let subscription = rule.group.split_once("/resourcegroups/").map_or("", |(before, _)| before);
            let forbidden = || Some(Reply::error(403, "AuthorizationFailed", &format!("{token} may not read this.")));
            let link_to = |link: &str| with_page(&reply, |page| page["nextLink"] = json!(link));
            let distorted = match rule.fault {
                Fault::Throttled if fails => Some(self.throttle(&mut rng)),
                Fault::ServerError if fails => Some(Reply::error(500 + rng.u16(..5), "InternalServerError", token)),
                Fault::HtmlPage if fails => Some(Reply {
                    status: [200, 403, 404, 502][rng.usize(..4)],
                    headers: Vec::new(),
                    body: format!("<html><h1>Not Found</h1><p>Authorization: Bearer {token}</p></html>"),
                }),
                Fault::Reset | Fault::Stall if fails && delivery == Delivery::Whole => {
                    let is_reset = rule.fault == Fault::Reset;
                    delivery = if is_reset { Delivery::HalfThenReset } else { Delivery::HalfThenSilence };
                    self.fired.insert(rule.fault);
                    None
                }
                Fault::ForbiddenSubscription if is_within(&request.path, subscription) => forbidden(),
                Fault::ForbiddenGroup if is_within(&request.path, &rule.group) => forbidden(),
                Fault::UnreadableRows if is_within(&request.path, &rule.group) => forbidden(),
                Fault::UnreadableRows | Fault::LaggingRows => self.omit_rows(&rule, &reply),
                Fault::EmptyPage if is_hit && !request.query.contains_key(AFTER_EMPTY) => {
                    with_page(&reply, |page| *page = json!({"value": [], "nextLink": format!("{url}&{AFTER_EMPTY}=1")}))
                }
                Fault::LoopingLink if is_hit => link_to(url.as_str()),
                Fault::ForeignLink if is_hit => link_to(&format!("https://{FOREIGN_HOST}{}", url.path())),
                _ => None,
            };
            if let Some(distorted) = distorted {
                self.fired.insert(rule.fault);
                reply = distorted;
            }
        }
        (reply, delivery)
    }

    fn throttle(&self, rng: &mut Rng) -> Reply {
        let code = ["SubscriptionRequestsThrottled", "ResourceRequestsThrottled"][rng.usize(..2)];
        Reply::throttled(code, [0, 1, 17, 307, 3600][rng.usize(..5)].min(self.longest_pause))
    }

    /// `None` if nothing is left out.
    fn omit_rows(&mut self, rule: &Rule, reply: &Reply) -> Option<Reply> {
        let is_hidden = |id: &String| match rule.fault {
            Fault::UnreadableRows => is_within(id, &rule.group),
            _ => self.rng(rule.fault, id).u8(..100) < rule.percent,
        };
        let mut hidden = Vec::new();
        let thinned = with_page(reply, |page| {
            let id = |row: &Value| row["id"].as_str().map(str::to_lowercase);
            let rows = page["value"].as_array_mut().expect("a page has rows");
            hidden.extend(rows.extract_if(.., |row| id(row).iter().any(is_hidden)).filter_map(|row| id(&row)));
        });
        let thinned = thinned.filter(|_| !hidden.is_empty());
        self.omitted.extend(hidden);
        thinned
    }

    fn rng(&self, fault: Fault, subject: &str) -> Rng {
        let mut hasher = DefaultHasher::new();
        (self.seed, fault, subject).hash(&mut hasher);
        Rng::with_seed(hasher.finish())
    }
}

pub fn is_within(path: &str, scope: &str) -> bool {
    path.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `None` if the reply is not a page of a list.
fn with_page(reply: &Reply, edit: impl FnOnce(&mut Value)) -> Option<Reply> {
    let mut page = serde_json::from_str::<Value>(&reply.body).ok().filter(|body| body["value"].is_array())?;
    edit(&mut page);
    Some(Reply::ok(page))
}

impl Reply {
    pub fn throttled(code: &str, seconds: u32) -> Self {
        Self { headers: vec![("retry-after", seconds.to_string())], ..Self::error(429, code, "Too many requests.") }
    }
}
