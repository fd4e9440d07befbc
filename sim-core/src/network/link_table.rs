//! The settings of each link. Most links have the same as many others, and then take four bytes.

use crate::network::Link;
use crate::units::{LinkId, Side};
use std::sync::Arc;

/// Links of a kind are added in runs or in turns, so no more kinds than these are searched for a match.
const RECENT_KINDS: usize = 16;

#[derive(Clone, Debug)]
struct Kind {
    /// By [`Side`].
    directions: [Arc<Link>; 2],
    /// How many links are of this kind.
    links: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LinkTable {
    kinds: Vec<Kind>,
    kind_of: Vec<u32>,
}

impl LinkTable {
    #[inline]
    pub fn get(&self, link: LinkId) -> &[Arc<Link>; 2] {
        &self.kinds[self.kind_of[link.0 as usize] as usize].directions
    }

    /// Adds the next link.
    pub fn push(&mut self, directions: [Arc<Link>; 2]) {
        let kind = self
            .find(&directions)
            .unwrap_or_else(|| self.add_kind(directions));
        self.kinds[kind].links += 1;
        self.kind_of.push(kind as u32);
    }

    pub fn get_mut(&mut self, link: LinkId, side: Side) -> &mut Link {
        Arc::make_mut(&mut self.own_kind(link).directions[side as usize])
    }

    pub fn replace(&mut self, link: LinkId, side: Side, with: Arc<Link>) {
        let mut directions = self.get(link).clone();
        directions[side as usize] = with;
        match self.find(&directions) {
            Some(kind) => self.assign(link, kind),
            None => self.own_kind(link).directions = directions,
        }
    }

    pub fn intact(&self) -> Option<Self> {
        let is_intact = |link: &Arc<Link>| link.wire.up && link.changes.is_empty();
        let mut used = self.kinds.iter().filter(|kind| kind.links > 0);
        if used.all(|kind| kind.directions.iter().all(is_intact)) {
            return None;
        }
        let mut intact = self.clone();
        let links = intact
            .kinds
            .iter_mut()
            .flat_map(|kind| &mut kind.directions);
        for link in links.filter(|link| !is_intact(link)).map(Arc::make_mut) {
            link.wire.up = true;
            link.changes.clear();
        }
        Some(intact)
    }

    fn find(&self, directions: &[Arc<Link>; 2]) -> Option<usize> {
        let addresses = |directions: &[Arc<Link>; 2]| directions.each_ref().map(Arc::as_ptr);
        let mut recent = (0..self.kinds.len()).rev().take(RECENT_KINDS);
        recent.find(|&kind| addresses(&self.kinds[kind].directions) == addresses(directions))
    }

    fn add_kind(&mut self, directions: [Arc<Link>; 2]) -> usize {
        self.kinds.push(Kind {
            directions,
            links: 0,
        });
        self.kinds.len() - 1
    }

    fn assign(&mut self, link: LinkId, kind: usize) {
        let earlier = std::mem::replace(&mut self.kind_of[link.0 as usize], kind as u32);
        self.kinds[earlier as usize].links -= 1;
        self.kinds[kind].links += 1;
    }

    /// A link's kind, which is first copied if other links have it too.
    fn own_kind(&mut self, link: LinkId) -> &mut Kind {
        let mut kind = self.kind_of[link.0 as usize] as usize;
        if self.kinds[kind].links > 1 {
            kind = self.add_kind(self.get(link).clone());
            self.assign(link, kind);
        }
        &mut self.kinds[kind]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::{Rate, Time};

    fn link(micros: u64) -> Arc<Link> {
        Arc::new(Link::new(Rate::from_mbps(1), Time::from_micros(micros)))
    }

    #[test]
    fn links_share_their_settings_until_one_is_changed() {
        let mut table = LinkTable::default();
        let [old, new] = [link(1), link(2)];
        for _ in 0..100 {
            table.push([old.clone(), old.clone()]);
        }
        for link in (1..100).map(LinkId) {
            for side in Side::BOTH {
                table.replace(link, side, new.clone());
            }
        }
        assert_eq!(table.kinds.len(), 3);
        table.get_mut(LinkId(2), Side::Reverse).wire.latency = Time::from_micros(3);
        let latencies = |link| table.get(LinkId(link)).each_ref().map(|it| it.wire.latency);
        let expected = [[1, 1], [2, 2], [2, 3], [2, 2]].map(|pair| pair.map(Time::from_micros));
        assert_eq!([0, 1, 2, 3].map(latencies), expected);
    }
}
