//! Reaches a host under the name that its certificate has, since the HTTP client checks the name in the URL.

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

#[derive(Clone, PartialEq)]
pub struct Alias {
    name: String,
    host: String,
}

impl Alias {
    /// Puts `name` in the place of the URL's host. `None` if it is no DNS name, since an address is never looked up.
    pub fn put_into(url: &mut Url, name: &str) -> Option<Self> {
        let Host::Domain(name) = Host::parse(name).ok()? else { return None };
        let host = url.host_str()?.trim_matches(['[', ']']).to_owned();
        url.set_host(Some(&name)).ok()?;
        Some(Self { name, host })
    }
}

impl Resolve for Alias {
    fn resolve(&self, name: Name) -> Resolving {
        let host = if name.as_str() == self.name { &self.host } else { name.as_str() }.to_owned();
        Box::pin(async move { Ok(Box::new(tokio::net::lookup_host((host, 0)).await?) as Addrs) })
    }
}
