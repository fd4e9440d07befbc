//! The books of a shared buffer: which packets it takes, and when a neighbour must pause or may go on.

use crate::network::{Fifo, SharedBuffer};
use crate::units::Rate;

/// What one neighbour's packets of one lossless class take.
#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    shared: u64,
    in_headroom: u64,
    pub is_paused: bool,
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
    ingresses: Vec<Ingress>,
}

/// What holds for the lossless classes of one port.
struct Ingress {
    alpha: Factor,
    headroom: u64,
}

impl Pool {
    /// Without settings it never refuses a packet.
    pub fn new(
        settings: Option<&SharedBuffer>,
        headrooms: Vec<u64>,
        rates: impl Iterator<Item = Rate>,
    ) -> Self {
        let pfc = settings.and_then(|settings| settings.pfc);
        let ingress = |(&headroom, rate)| Ingress {
            alpha: Factor::new(pfc.map_or(0.0, |pfc| pfc.alpha_at(rate))),
            headroom,
        };
        Self {
            free: settings
                .map_or(u64::MAX, |buffer| buffer.size.0.saturating_sub(buffer.reserved(&headrooms).0)),
            lossy: Factor::new(settings.map_or(1.0, |settings| settings.alpha)),
            pause_above: pfc.and_then(|pfc| pfc.pause_above).map_or(u64::MAX, |bytes| bytes.0),
            resume_offset: pfc.map_or(0, |pfc| pfc.resume_offset.0),
            ingresses: headrooms.iter().zip(rates).map(ingress).collect(),
        }
    }

    /// Takes a packet of a lossy class, behind so many bytes. The error is the cause of its drop.
    #[inline(always)]
    pub fn admit_lossy(&mut self, queued: u64, size: u64) -> Result<(), &'static str> {
        if queued + size > self.lossy.of(self.free) || size > self.free {
            return Err(Fifo::FULL);
        }
        self.free -= size;
        Ok(())
    }

    #[inline(always)]
    pub fn release_lossy(&mut self, size: u64) {
        self.free += size;
    }

    #[inline(always)]
    fn threshold(&self, port: usize) -> u64 {
        self.ingresses[port].alpha.of(self.free).min(self.pause_above)
    }

    /// Takes a packet of a lossless class from a port, and says whether to pause that port now.
    #[inline(always)]
    pub fn admit(&mut self, account: &mut Account, port: usize, size: u64) -> Result<bool, &'static str> {
        if account.shared + size <= self.threshold(port) && size <= self.free {
            account.shared += size;
            self.free -= size;
            return Ok(false);
        }
        if account.in_headroom + size > self.ingresses[port].headroom {
            return Err("headroom_full");
        }
        account.in_headroom += size;
        Ok(!std::mem::replace(&mut account.is_paused, true))
    }

    /// Gives such a packet's room back, and says whether the port may go on now.
    #[inline(always)]
    pub fn release(&mut self, account: &mut Account, port: usize, size: u64) -> bool {
        let of_headroom = account.in_headroom.min(size);
        account.in_headroom -= of_headroom;
        account.shared -= size - of_headroom;
        self.free += size - of_headroom;
        let resumes = account.is_paused
            && (account.in_headroom == 0)
            && (account.shared <= self.threshold(port).saturating_sub(self.resume_offset));
        account.is_paused &= !resumes;
        resumes
    }
}
