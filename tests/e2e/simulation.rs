//! The simulator is the judge of every other test here, so its own answers are pinned too.

use reqwest::{Certificate, Client, Method};
use serde_json::{Value, json};

use crate::harness::{shop, text};
use crate::simulator::estate::{hub, parts};
use crate::simulator::server::lock;
use crate::simulator::{Estate, Simulation, entra};

struct Caller {
    simulation: Simulation,
    client: Client,
    host: String,
}

impl Caller {
    async fn of(estate: Estate) -> Self {
        let simulation = Simulation::start(estate).await.unwrap();
        let variable = |name: &str| simulation.environment().into_iter().find(|(key, _)| key == name).unwrap().1;
        let authority = Certificate::from_pem(&std::fs::read(variable("SSL_CERT_FILE")).unwrap()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap();
        Self { host: variable("ARM_METADATA_HOSTNAME"), simulation, client }
    }

    async fn send(&self, method: Method, url: &str) -> Value {
        self.client.request(method, url).bearer_auth(entra::access_token()).send().await.unwrap().json().await.unwrap()
    }

    fn url(&self, path: &str) -> String {
        format!("https://{}{path}?api-version=2024-01-01", self.host)
    }

    async fn get(&self, path: &str) -> Value {
        self.send(Method::GET, &self.url(path)).await
    }

    /// The names on every page.
    async fn list(&self, path: &str) -> Vec<String> {
        let (mut names, mut next) = (Vec::new(), Some(self.url(path)));
        while let Some(url) = next {
            let page = self.send(Method::GET, &url).await;
            names.extend(page["value"].as_array().unwrap().iter().map(|row| text(&row["name"]).to_owned()));
            next = page["nextLink"].as_str().map(String::from);
        }
        names
    }
}

#[tokio::test]
async fn a_404_says_how_much_is_gone() {
    let caller = Caller::of(Estate::healthy()).await;
    let subnet = shop().subnet("front");
    assert_eq!(caller.get(&subnet.to_uppercase()).await["id"], subnet);
    for (from, code) in [
        ("front", "ResourceNotFound"),
        ("vnet-shop", "ParentResourceNotFound"),
        ("rg-shop", "ResourceGroupNotFound"),
        (&shop().subscription, "SubscriptionNotFound"),
    ] {
        assert_eq!(caller.get(&subnet.replace(from, "gone")).await["error"]["code"], code);
    }
}

#[tokio::test]
async fn each_list_holds_what_arms_does() {
    let caller = Caller::of(Estate::healthy()).await;
    let subscription = format!("/subscriptions/{}", shop().subscription);
    assert_eq!(caller.list(&format!("{subscription}/resourcegroups")).await, ["NetworkWatcherRG", "rg-shop"]);
    assert_eq!(caller.list(&format!("{}/ALL", hub::zone(hub::ZONES[2]))).await, ["*", "*.scm", "@", "@"]);

    let generic = caller.list(&format!("{subscription}/resources")).await;
    assert!(generic.contains(&"vnet-shop".into()) && !generic.contains(&"front".into()), "{generic:?}");
    let networks = caller.get(&format!("{subscription}/providers/Microsoft.Network/virtualNetworks")).await;
    assert_eq!(networks["value"][0]["properties"]["subnets"][0]["name"], "back");

    lock(&caller.simulation.world).behaviour.readable = Some(vec![shop().storage_account()]);
    assert_eq!(caller.list(&format!("{subscription}/resources")).await, ["stshop"]);
    assert_eq!(caller.get(&shop().network()).await["error"]["code"], "AuthorizationFailed");
}

#[tokio::test]
async fn a_long_list_is_paged_without_a_lost_or_repeated_row() {
    let mut estate = Estate::healthy();
    let names: Vec<_> = (0..2500).map(|number| format!("ip-{number:06}")).collect();
    for name in &names {
        let id = parts::network_id(&shop().group(), "publicIPAddresses", name);
        estate.cloud.put(&id, json!({"location": parts::LOCATION}));
    }
    let caller = Caller::of(estate).await;
    let path = format!("/subscriptions/{}/providers/Microsoft.Network/publicIPAddresses", shop().subscription);
    assert_eq!(caller.list(&path).await, names);
    assert!(lock(&caller.simulation.world).requests.len() > 1);
}

#[tokio::test]
async fn a_write_is_refused_and_recorded() {
    let caller = Caller::of(Estate::healthy()).await;
    let reply = caller.send(Method::DELETE, &caller.url(&shop().network())).await;
    assert_eq!(reply["error"]["code"], "AuthorizationFailed");
    assert_eq!(lock(&caller.simulation.world).requests[0].method, Method::DELETE);
}
