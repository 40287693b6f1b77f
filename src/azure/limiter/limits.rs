//! Azure's published read limits, and which of them a request counts against.

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub burst: f64,
    pub per_second: f64,
}

impl Rate {
    /// Half of a limit that Azure keeps as a token bucket.
    const fn half_of_bucket(size: f64, per_second: f64) -> Self {
        Self { burst: size / 2.0, per_second: per_second / 2.0 }
    }

    /// The burst and a whole window's refill together make half of `limit`.
    const fn half_of_window(limit: f64, seconds: f64, burst: f64) -> Self {
        Self { burst, per_second: (limit / 2.0 - burst) / seconds }
    }
}

const PUBLIC: Rate = Rate::half_of_bucket(250.0, 25.0);
const SOVEREIGN: Rate = Rate::half_of_window(12_000.0, 3600.0, 600.0);
const NETWORK: Rate = Rate::half_of_window(10_000.0, 300.0, 500.0);
const COMPUTE: Rate = Rate::half_of_bucket(900.0, 5.0);
const STORAGE: Rate = Rate::half_of_window(800.0, 300.0, 150.0);
const STORAGE_LISTS: Rate = Rate::half_of_window(100.0, 300.0, 25.0);
const DNS_OPERATION: Rate = Rate::half_of_window(500.0, 300.0, 150.0);

pub fn subscription(is_sovereign: bool) -> Rate {
    if is_sovereign { SOVEREIGN } else { PUBLIC }
}

pub fn provider(namespace: &str) -> Rate {
    match namespace {
        "microsoft.network" => NETWORK,
        "microsoft.compute" => COMPUTE,
        "microsoft.storage" => STORAGE,
        // No limit is published; the bucket is there to be paused.
        _ => PUBLIC,
    }
}

/// The limits that a path counts against.
pub struct Route {
    /// Empty for a request to the tenant.
    pub subscription: String,
    pub(super) provider: String,
    /// A tighter limit within the provider's, and its name.
    pub(super) operation: Option<(String, Rate)>,
}

impl Route {
    pub fn of(path: &str) -> Self {
        let path = path.to_lowercase();
        let words: Vec<&str> = path.split('/').filter(|word| !word.is_empty()).collect();
        let subscription = if let ["subscriptions", id, ..] = words[..] { id } else { "" };
        // Keys and names alternate, so a resource that is named "providers" is not taken for the key.
        let last_provider = words.chunks(2).rposition(|pair| pair.len() == 2 && pair[0] == "providers");
        let (provider, below) =
            last_provider.map_or(("microsoft.resources", &[][..]), |at| (words[2 * at + 1], &words[2 * at + 2..]));
        let is_list = below.len() % 2 == 1;
        let operation = match (provider, below) {
            ("microsoft.storage", _) if is_list => Some(("storage lists".to_owned(), STORAGE_LISTS)),
            ("microsoft.network", ["dnszones" | "privatednszones", ..]) => {
                let types: Vec<&str> = below.iter().copied().step_by(2).collect();
                Some((format!("{} {}", if is_list { "list" } else { "get" }, types.join("/")), DNS_OPERATION))
            }
            _ => None,
        };
        Self { subscription: subscription.into(), provider: provider.into(), operation }
    }
}
