//! What a state accounts for without having its ARM ID: a container known by its URL, or Azure's copy on a partner.

use std::collections::{HashMap, HashSet};

use super::{Estate, Owner};
use crate::catalog::Mirror;
use crate::model::resource_id::ResourceId;

#[derive(Default)]
pub(super) struct Aliases {
    /// The account, the collection and the name.
    in_storage: HashSet<[String; 3]>,
    /// By partner, the resources that it copies.
    mirrors: HashMap<ResourceId, Vec<(ResourceId, &'static Mirror)>>,
}

impl Aliases {
    pub fn add(&mut self, Owner { instance, .. }: Owner<'_>) {
        let Some(known) = instance.known_type() else { return };
        if let Some((own, url)) = instance.in_storage.as_ref().zip(known.storage_url()) {
            self.in_storage.insert([&own.account, &url.collection, &own.name].map(|part| part.to_lowercase()));
        }
        if let Some((mirror, id)) = known.mirror().zip(instance.id.as_ref()) {
            for (partner, home) in mirror.pairs(id, &instance.attributes.value()) {
                self.mirrors.entry(partner).or_default().push((home, mirror));
            }
        }
    }

    pub fn has(&self, estate: &Estate<'_>, id: &ResourceId) -> bool {
        let is_in_storage = |account: ResourceId| {
            self.in_storage.contains(&[account.name(), id.collection(), id.name()].map(str::to_lowercase))
        };
        let is_a_copy = |partner: ResourceId| {
            let rest = &id.as_str()[partner.as_str().len()..];
            let collection = rest.split('/').nth(1).unwrap_or_default();
            self.mirrors.get(&partner).into_iter().flatten().any(|(home, mirror)| {
                mirror.collections.iter().any(|copied| copied.eq_ignore_ascii_case(collection))
                    && ResourceId::parse(&format!("{home}{rest}")).is_some_and(|twin| estate.owner(&twin).is_some())
            })
        };
        !self.in_storage.is_empty() && storage_account(id).is_some_and(is_in_storage)
            || !self.mirrors.is_empty() && id.ancestors().any(is_a_copy)
    }
}

/// Of a container, a share, a queue or a table.
pub fn storage_account(id: &ResourceId) -> Option<ResourceId> {
    id.ancestors().nth(1).filter(|above| above.collection().eq_ignore_ascii_case("storageAccounts"))
}

/// The provider names the file share of a function or logic app after it: `APP-content`, or `APP-` and four hex digits.
pub(super) fn is_an_apps_content(estate: &Estate<'_>, id: &ResourceId) -> bool {
    let is_share = id.collection().eq_ignore_ascii_case("shares");
    let Some((app, suffix)) = id.name().rsplit_once('-').filter(|_| is_share) else { return false };
    let is_the_app = |other: &ResourceId| {
        other.name().eq_ignore_ascii_case(app)
            && matches!(other.arm_type().as_str(), "microsoft.web/sites" | "microsoft.web/sites/slots")
    };
    (suffix == "content" || suffix.len() == 4 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit()))
        && estate.instances().filter_map(|owner| owner.instance.id.as_ref()).any(is_the_app)
}
