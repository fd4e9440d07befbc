//! The books of a shared buffer: which packets it takes, and when a neighbour must pause or may go on.

use super::SharedBuffer;
use paceline_core::model::{Admission, Ingress};
use paceline_core::network::{Fifo, Topology};
use paceline_core::units::{Bytes, NodeId, Port};

/// What one neighbour's packets of one lossless class take.
#[derive(Clone, Copy, Default)]
struct Account {
    shared: u64,
    in_headroom: u64,
    is_paused: bool,
}

/// A factor with 16 bits after the point.
#[derive(Clone, Copy)]
struct Factor(u64);

impl Factor {
    fn new(factor: f64) -> Self {
        Self((factor * 65_536.0).round() as u64)
    }

    #[inline(always)]
    fn of(self, bytes: u64) -> u64 {
        self.0.saturating_mul(bytes) >> 16
    }
}

pub(super) struct Pool {
    /// What is left of the part that is not headroom.
    free: u64,
    lossy: Factor,
    pause_above: u64,
    resume_offset: u64,
    limits: Vec<PortLimits>,
    /// Class by class, and in each port by port; only the classes up to the highest in use are there.
    accounts: Vec<Account>,
}

/// What holds for the lossless classes of one port.
struct PortLimits {
    alpha: Factor,
    headroom: u64,
}

impl Pool {
    pub fn new(settings: &SharedBuffer, topology: &Topology, node: NodeId) -> Self {
        let pfc = settings.pfc;
        let headrooms = settings.headrooms(topology, node);
        let limits_of = |(&headroom, (link, side))| {
            let rate = topology.link(link, side).wire.capacity.mean_rate();
            PortLimits {
                alpha: Factor::new(pfc.map_or(0.0, |pfc| pfc.alpha_at(rate))),
                headroom,
            }
        };
        Self {
            free: settings
                .size
                .0
                .saturating_sub(settings.reserved(&headrooms).0),
            lossy: Factor::new(settings.alpha),
            pause_above: pfc
                .and_then(|pfc| pfc.pause_above)
                .map_or(u64::MAX, |bytes| bytes.0),
            resume_offset: pfc.map_or(0, |pfc| pfc.resume_offset.0),
            limits: headrooms
                .iter()
                .zip(topology.exits(node))
                .map(limits_of)
                .collect(),
            accounts: Vec::new(),
        }
    }

    /// Gives a port at least so much headroom. The shared part may be in use, so that comes on top of the buffer.
    pub fn extend_headroom(&mut self, port: Port, least: Bytes) {
        let limits = &mut self.limits[port.index()];
        limits.headroom = limits.headroom.max(least.0);
    }

    /// Takes a packet of a lossy class, behind so many bytes. The error is the cause of its drop.
    #[inline(always)]
    pub fn admit_lossy(&mut self, ahead: Bytes, size: Bytes) -> Result<Admission, &'static str> {
        if ahead.0 + size.0 > self.lossy.of(self.free) || size.0 > self.free {
            return Err(Fifo::FULL);
        }
        self.free -= size.0;
        Ok(Admission::Uncharged)
    }

    #[inline(always)]
    pub fn release_lossy(&mut self, size: Bytes) {
        self.free += size.0;
    }

    #[inline(always)]
    fn account_index(&self, ingress: Ingress) -> usize {
        usize::from(ingress.class()) * self.limits.len() + ingress.port().index()
    }

    /// Takes a packet of a lossless class that has come in by a port.
    #[inline(always)]
    pub fn admit_lossless(
        &mut self,
        ingress: Ingress,
        Bytes(size): Bytes,
    ) -> Result<Admission, &'static str> {
        let port = ingress.port();
        let index = self.account_index(ingress);
        if index >= self.accounts.len() {
            self.accounts
                .resize(index - port.index() + self.limits.len(), Account::default());
        }
        let limits = &self.limits[port.index()];
        let account = &mut self.accounts[index];
        if account.shared + size <= limits.alpha.of(self.free).min(self.pause_above)
            && size <= self.free
        {
            account.shared += size;
            self.free -= size;
            return Ok(Admission::Charged);
        }
        if account.in_headroom + size > limits.headroom {
            return Err("headroom_full");
        }
        account.in_headroom += size;
        let was_paused = std::mem::replace(&mut account.is_paused, true);
        Ok(if was_paused {
            Admission::Charged
        } else {
            Admission::ChargedAndPaused
        })
    }

    /// Gives such a packet's room back, and says whether the port may go on now.
    #[inline(always)]
    pub fn release_lossless(&mut self, ingress: Ingress, Bytes(size): Bytes) -> bool {
        let index = self.account_index(ingress);
        let account = &mut self.accounts[index];
        let of_headroom = account.in_headroom.min(size);
        let of_shared = size - of_headroom;
        account.in_headroom -= of_headroom;
        account.shared -= of_shared;
        self.free += of_shared;
        if !account.is_paused || account.in_headroom > 0 {
            return false;
        }
        let threshold = self.limits[ingress.port().index()]
            .alpha
            .of(self.free)
            .min(self.pause_above);
        account.is_paused = account.shared > threshold.saturating_sub(self.resume_offset);
        !account.is_paused
    }
}
