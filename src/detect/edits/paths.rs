//! What the catalog and the code make of each path in a managed resource's body.

use serde_json::Value;

use crate::catalog::{Attribute, Feed, Place, catalog};
use crate::compare;
use crate::detect::Case;
use crate::detect::code::ignores;
use crate::estate::Owner;
use crate::model::body::BODY;
use crate::model::projection::{select, select_blocks};
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;
use crate::model::secrets::HIDDEN;

/// What other verdicts say of the resource.
#[derive(Default)]
pub(in crate::detect) struct Told {
    /// The top-level attributes that differ.
    pub attributes: Vec<String>,
    /// A link or a member has come or gone.
    pub has_attachments: bool,
}

pub(super) struct Paths<'a> {
    owner: Owner<'a>,
    /// Those of its azapi instances, which are compared wherever they have a value.
    bodies: Vec<Value>,
    /// Another check answers for these, or they move by themselves.
    others: Vec<Place>,
    feeds: Vec<Feed>,
}

impl<'a> Paths<'a> {
    pub fn of(case: &Case<'a, '_>, owner: Owner<'a>, id: &ResourceId, told: &Told) -> Self {
        let (mut others, mut feeds, claims) = (Vec::new(), Vec::new(), case.estate.claims(id));
        let named: Vec<&str> = told.attributes.iter().map(String::as_str).collect();
        for (claim, known) in claims.iter().filter_map(|claim| Some((claim, claim.instance.known_type()?))) {
            let state = claim.instance.attributes.value();
            for (name, attribute) in known.attributes().iter().filter(|_| known.mapping.member.is_none()) {
                let is_named = attribute.names(name).any(|it| named.contains(&it.split('.').next().unwrap_or(it)));
                let is_judged = is_judged(name, attribute, &state) || case.is_taken_over(id, attribute);
                for (part, feed) in attribute.feeds() {
                    // A block has more in it than its mapped members, unless it has come or gone as a whole.
                    match part.blocks() {
                        Some(_) if is_named || case.is_taken_over(id, attribute) => others.extend(feed.places),
                        None if is_judged => others.extend(feed.places),
                        _ => feeds.push(feed),
                    }
                }
            }
            others.extend(known.moving_places());
            feeds.extend(known.unmapped_feeds());
        }
        if told.has_attachments || claims.iter().any(|claim| claim.instance.is_facet()) {
            others.extend(catalog().attachment_places(&id.arm_type()));
        }
        others.extend(catalog().arm_of(id).and_then(|arm| arm.habits.tags.as_deref()).map(Place::new));
        let states = claims.iter().filter(|it| it.instance.is_azapi()).map(|it| it.instance.attributes.value());
        let bodies = states.flat_map(|state| [state[BODY].clone(), state]).collect();
        Self { owner, bodies, others, feeds }
    }

    pub fn is_anothers(&self, path: &str) -> bool {
        self.others.iter().any(|place| place.covers(path)) || self.bodies.iter().any(|it| select(it, path).is_some())
    }

    fn attributes(&self, path: &str) -> impl Iterator<Item = &str> {
        self.feeds.iter().filter(move |feed| feed.covers(path)).filter_map(|feed| feed.attribute.as_deref())
    }

    pub fn feeds_an_attribute(&self, path: &str) -> bool {
        self.attributes(path).next().is_some()
    }

    /// Whether the provider is known not to read it.
    pub fn is_unread(&self, path: &str) -> bool {
        let is_listed = || self.feeds.iter().any(|feed| feed.attribute.is_none() && feed.covers(path));
        self.owner.instance.is_azapi() || is_listed() && !self.feeds_an_attribute(path)
    }

    pub fn is_ignored(&self, path: &str) -> bool {
        let unreadable = match path {
            "config/appsettings" => "app_settings",
            "config/connectionstrings" => "connection_string",
            "config/authsettings" => "auth_settings",
            "config/azurestorageaccounts" => "storage_account",
            "config/backup" => "backup",
            _ => path,
        };
        let mut names = self.attributes(path).chain([unreadable]);
        names.any(|name| ignores::covers(self.owner.fate(), &Change::new(name, HIDDEN, HIDDEN)))
    }
}

/// Whether it is compared, or is left alone on purpose.
fn is_judged(name: &str, attribute: &Attribute, state: &Value) -> bool {
    let has_no_block = || attribute.blocks().is_some() && select_blocks(state, name).is_none_or(|it| it.is_empty());
    !attribute.notes.unless.is_empty() || compare::expected(name, attribute, state).is_some() && !has_no_block()
}
