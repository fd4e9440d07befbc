//! Ranks over MPI.

use super::Ranks;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use std::collections::VecDeque;

/// Messages go in pieces that MPI delivers at once. A larger one would wait until its sender next
/// called MPI, which is a whole step later.
const PIECE: usize = 4_000;
/// Room for pieces that the network has not taken yet. Only what is used takes memory.
const BUFFER: usize = 1 << 30;
const MORE: i32 = 0;
const LAST: i32 = 1;

/// The processes that `mpirun` or `srun` has started.
pub struct Mpi {
    rank: usize,
    /// From each rank, the message that is coming in and those that are whole.
    inboxes: Vec<(Vec<u8>, VecDeque<Vec<u8>>)>,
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
        universe.set_buffer_size(BUFFER);
        let world = universe.world();
        Ok(Self {
            rank: world.rank() as usize,
            inboxes: vec![Default::default(); world.size() as usize],
            _universe: universe,
        })
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        // To end MPI in the usual way would wait for ranks that are waiting for this one.
        if std::thread::panicking() {
            SimpleCommunicator::world().abort(1);
        }
    }
}

impl Ranks for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.inboxes.len()
    }

    fn send(&mut self, to: usize, message: &[u8]) {
        let world = SimpleCommunicator::world();
        let last = message.len().saturating_sub(1) / PIECE;
        let receiver = world.process_at_rank(to as i32);
        for index in 0..=last {
            let piece = &message[index * PIECE..message.len().min((index + 1) * PIECE)];
            let tag = if index < last { MORE } else { LAST };
            // What might not fit in the buffer goes at the pace of the network.
            if message.len() < BUFFER / 64 {
                receiver.buffered_send_with_tag(piece, tag)
            } else {
                receiver.send_with_tag(piece, tag)
            }
        }
    }

    fn try_receive(&mut self, from: usize) -> Option<Vec<u8>> {
        let world = SimpleCommunicator::world();
        while self.inboxes[from].1.is_empty() {
            let (message, status) = world.any_process().immediate_matched_probe()?;
            let (coming, whole) = &mut self.inboxes[status.source_rank() as usize];
            let before = coming.len();
            coming.resize(
                before
                    + status.count(<u8 as mpi::traits::Equivalence>::equivalent_datatype())
                        as usize,
                0,
            );
            message.matched_receive_into(&mut coming[before..]);
            if status.tag() == LAST {
                let room = Vec::with_capacity(coming.len().min(1 << 20).next_power_of_two());
                whole.push_back(std::mem::replace(coming, room));
            }
        }
        self.inboxes[from].1.pop_front()
    }
}
