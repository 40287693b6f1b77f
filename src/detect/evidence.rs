//! Answers questions about Azure only as far as the inventory proves, and notes the reads that would prove more.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::{Case, Subject};
use crate::azure::inventory::{Inventory, Need, Read, Resource, View, is_retried_by_group, leaves_gets};
use crate::catalog::catalog;
use crate::model::report::Kind;
use crate::model::resource_id::ResourceId;

pub(super) enum Presence<'a> {
    Present(&'a Resource),
    /// A GET of it, or of what holds it, gave 404.
    Gone,
    Unknown,
}

pub(super) struct Evidence<'a> {
    pub inventory: &'a Inventory,
    pub wanted: RefCell<HashMap<Read, Need>>,
    /// The lists that failed, of those that need not apply.
    pub ventured: RefCell<HashSet<Read>>,
    pub undecided: RefCell<HashSet<ResourceId>>,
    /// The resources in which a read of a part, or of an azapi body, has shown a difference.
    pub differing: RefCell<Vec<ResourceId>>,
    /// What is in no state, and is no stranger because of what the states have elsewhere.
    pub accounted: RefCell<Vec<ResourceId>>,
    pub suspects: RefCell<HashSet<ResourceId>>,
}

impl<'a> Evidence<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let (wanted, ventured, undecided, differing, accounted, suspects) = Default::default();
        Self { inventory, wanted, ventured, undecided, differing, accounted, suspects }
    }

    /// Asks for the read unless it has been tried.
    pub fn want(&self, read: Read) {
        self.want_as(read, Need::Routine);
    }

    fn want_as(&self, read: Read, need: Need) {
        if self.inventory.outcome(&read).is_none() {
            self.wanted.borrow_mut().entry(read).and_modify(|known| *known = need.max(*known)).or_insert(need);
        }
    }

    /// Asks for a list that the resource's SKU or kind may not have.
    pub fn venture(&self, list: Read, need: Need) {
        match self.inventory.outcome(&list) {
            Some(Err(_)) => drop(self.ventured.borrow_mut().insert(list)),
            _ => self.want_as(list, need),
        }
    }

    /// Some verdict on the resource can be neither given nor ruled out.
    pub fn leave_undecided(&self, id: &ResourceId) {
        self.undecided.borrow_mut().insert(id.clone());
    }

    pub fn is_undecided(&self, id: &ResourceId) -> bool {
        self.undecided.borrow().contains(id)
    }

    /// Whether a difference seen in `resource` can be believed: lists lag, and leave out properties.
    pub fn confirms(&self, resource: &Resource) -> bool {
        if resource.view != View::Fetched {
            self.want_as(Read::One(resource.id.clone()), Need::Urgent);
            self.leave_undecided(&resource.id);
        }
        resource.view == View::Fetched
    }
}

impl<'a> Case<'_, 'a> {
    /// As `Evidence::confirms`, where the GET is all that a finding of that kind waits for.
    pub(super) fn confirms_as(&self, kind: Kind, resource: &Resource) -> bool {
        let is_confirmed = self.azure.confirms(resource);
        if !is_confirmed && self.earlier(kind, &Subject::resource(&resource.id)).is_none() {
            self.azure.suspects.borrow_mut().insert(resource.id.clone());
        }
        is_confirmed
    }

    /// Asks for a list that GETs can stand in for, unless everything is to be found.
    pub(super) fn want_list(&self, list: Read) {
        let need = match list.is_scarce() && !self.estate.is_scanned_whole(list.scope()) {
            true if self.is_written_since_its_search(&list) => Need::RecentlyWritten,
            true => Need::Optional,
            false => Need::Routine,
        };
        self.azure.want_as(list, need);
    }

    /// Tries the cheapest proof first: a list of the type, then what holds the resource, then the resource itself.
    pub(super) fn locate(&self, id: &ResourceId) -> Presence<'a> {
        let inventory = self.azure.inventory;
        let seen = inventory.get(id);
        match seen {
            Some(resource) if resource.view > View::Generic => return Presence::Present(resource),
            // The generic list is all that can be had of this type without a request for each resource.
            Some(resource) if catalog().arm_of(id).is_none() && self.estate.owner(id).is_some() => {
                return Presence::Present(resource);
            }
            None if inventory.is_gone(id) => return Presence::Gone,
            _ => {}
        }
        let scanned = id.subscription().filter(|subscription| self.estate.subscriptions.contains(subscription));
        let mut need = Need::Routine;
        if let Some(list) = Read::listing(id).or_else(|| scanned.clone().map(Read::Everything)) {
            match inventory.outcome(&list) {
                None => {
                    self.want_list(list);
                    return Presence::Unknown;
                }
                // Asking a failing service for each resource in turn would only add to its load.
                Some(Err(error)) if !leaves_gets(error) && !is_retried_by_group(&list, error) => {
                    return Presence::Unknown;
                }
                // The list should have shown it.
                Some(Ok(())) if seen.is_none() && Read::listing(id).is_some() => need = Need::Urgent,
                Some(_) => {}
            }
        }
        if seen.is_none() && scanned.is_some() {
            let mut holders = id.ancestors().filter(|holder| holder.is_group() || self.estate.owner(holder).is_some());
            let unseen = holders.find(|holder| {
                !holder.is_subscription() && inventory.get(holder).is_none() && !inventory.cannot_check(holder)
            });
            if let Some(holder) = unseen {
                self.locate(&holder);
                return Presence::Unknown;
            }
        }
        self.azure.want_as(Read::One(id.clone()), need);
        Presence::Unknown
    }
}
