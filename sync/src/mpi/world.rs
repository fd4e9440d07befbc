//! Ranks over MPI.

use super::{Ranks, poll_until};
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Equivalence, Source};
use std::collections::VecDeque;

/// Messages go in pieces that MPI delivers at once. A larger one would wait until its sender next
/// called MPI, which is a whole step later.
const PIECE: usize = 4_000;
/// So many pieces may be under way to one rank. The rest wait here, so no send waits for its receiver, and
/// MPI, which keeps the memory that it has once needed, needs little.
const WINDOW: usize = 128;
/// A receiver gives credit for so many at a time.
const CREDIT: usize = WINDOW / 4;
/// A message of more than one piece is mostly a full outbox, which fits in so many.
const USUAL_PIECES: usize = 20;
/// What MPI may add to each piece in its buffer.
const OVERHEAD: usize = 512;

const MORE: i32 = 0;
const LAST: i32 = 1;
const CREDIT_TAG: i32 = 2;

#[derive(Default)]
struct Partner {
    /// The messages that wait to go to it, and how much of the first has gone.
    outgoing: VecDeque<Vec<u8>>,
    bytes_gone: usize,
    pieces_under_way: usize,
    /// The message that is coming from it, and those that are whole.
    coming: Vec<u8>,
    whole: VecDeque<Vec<u8>>,
    pieces_uncredited: usize,
}

/// The processes that `mpirun` or `srun` has started.
pub struct Mpi {
    rank: usize,
    partners: Vec<Partner>,
    /// MPI ends when this goes.
    _universe: Universe,
}

impl Mpi {
    /// Joins the other processes. It fails if this process has done so before.
    pub fn join() -> Result<Self, &'static str> {
        let (mut universe, threading) = mpi::initialize_with_threading(mpi::Threading::Serialized)
            .ok_or("MPI has been started already")?;
        if threading < mpi::Threading::Serialized {
            return Err("this MPI library cannot be called from more than one thread");
        }
        let world = universe.world();
        let count = world.size() as usize;
        // Only what is used takes memory.
        universe.set_buffer_size((2 * count * WINDOW * (PIECE + OVERHEAD)).min(i32::MAX as usize));
        Ok(Self {
            rank: world.rank() as usize,
            partners: (0..count).map(|_| Partner::default()).collect(),
            _universe: universe,
        })
    }

    /// Sends what waits for a rank, as far as the window allows.
    fn send_pieces(&mut self, to: usize) {
        let world = SimpleCommunicator::world();
        let partner = &mut self.partners[to];
        while partner.pieces_under_way < WINDOW
            && let Some(message) = partner.outgoing.front()
        {
            let end = message.len().min(partner.bytes_gone + PIECE);
            let is_last = end == message.len();
            let piece = &message[partner.bytes_gone..end];
            world
                .process_at_rank(to as i32)
                .buffered_send_with_tag(piece, if is_last { LAST } else { MORE });
            partner.pieces_under_way += 1;
            partner.bytes_gone = if is_last { 0 } else { end };
            if is_last {
                partner.outgoing.pop_front();
            }
        }
    }

    /// Takes one piece or one credit from any rank, if any has come.
    fn receive_piece(&mut self) -> Option<()> {
        let world = SimpleCommunicator::world();
        let (message, status) = world.any_process().immediate_matched_probe()?;
        let from = status.source_rank() as usize;
        let partner = &mut self.partners[from];
        let before = partner.coming.len();
        if before == 0 && status.tag() == MORE {
            partner.coming.reserve(USUAL_PIECES * PIECE);
        }
        partner
            .coming
            .resize(before + status.count(u8::equivalent_datatype()) as usize, 0);
        message.matched_receive_into(&mut partner.coming[before..]);
        if status.tag() == CREDIT_TAG {
            partner.pieces_under_way -= CREDIT;
            self.send_pieces(from);
            return Some(());
        }
        if status.tag() == LAST {
            partner.whole.push_back(std::mem::take(&mut partner.coming));
        }
        partner.pieces_uncredited += 1;
        if partner.pieces_uncredited == CREDIT {
            partner.pieces_uncredited = 0;
            world
                .process_at_rank(from as i32)
                .buffered_send_with_tag(&[0u8; 0][..], CREDIT_TAG);
        }
        Some(())
    }

    /// Receives until a condition holds, so that other ranks can go on sending.
    fn receive_until(&mut self, mut holds: impl FnMut(&Self) -> bool) {
        poll_until(|| {
            while self.receive_piece().is_some() {}
            holds(self).then_some(())
        });
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        let world = SimpleCommunicator::world();
        // To end MPI in the usual way would wait for ranks that are waiting for this one.
        if std::thread::panicking() {
            world.abort(1);
        }
        self.receive_until(|own| {
            own.partners
                .iter()
                .all(|partner| partner.outgoing.is_empty())
        });
        let mut barrier = Some(world.immediate_barrier());
        self.receive_until(|_| {
            barrier = barrier.take().and_then(|barrier| barrier.test().err());
            barrier.is_none()
        });
    }
}

impl Ranks for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.partners.len()
    }

    fn send(&mut self, to: usize, message: Vec<u8>) {
        self.partners[to].outgoing.push_back(message);
        self.send_pieces(to);
    }

    fn try_receive(&mut self, from: usize) -> Option<Vec<u8>> {
        while self.partners[from].whole.is_empty() {
            self.receive_piece()?;
        }
        self.partners[from].whole.pop_front()
    }
}
