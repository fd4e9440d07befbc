//! Runs that several processes make together.

mod common_floor;
pub(crate) mod engine_range;
pub(crate) mod exchange;
mod message;
#[cfg(feature = "mpi")]
mod world;

#[cfg(feature = "mpi")]
pub use world::Mpi;

use serde::{Serialize, de::DeserializeOwned};
use std::time::{Duration, Instant};

/// One process's way to the others. Between any two, messages keep their order.
pub trait Ranks: Send {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// How many processes there are.
    fn count(&self) -> usize;

    /// Sends a message, and does not wait for its receiver.
    fn send(&mut self, to: usize, message: Vec<u8>);

    /// The next message from a rank, if it has come.
    fn try_receive(&mut self, from: usize) -> Option<Vec<u8>>;
}

/// Calls `poll` until it has an answer, and gives the core up more and more.
pub(crate) fn poll_until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        match (poll(), began.elapsed().as_micros()) {
            (Some(answer), _) => return answer,
            (None, ..20) => std::hint::spin_loop(),
            (None, ..5_000) => std::thread::yield_now(),
            (None, _) => std::thread::sleep(Duration::from_micros(100)),
        }
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("plain data can be written")
}

/// The value, and the bytes after it.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> (T, &[u8]) {
    postcard::take_from_bytes(bytes).expect("all ranks run one program")
}

impl dyn Ranks + '_ {
    /// Every rank's value, in order. All ranks must call this.
    pub fn all_gather<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Vec<T> {
        let own = self.rank();
        let bytes = encode(value);
        for rank in (0..self.count()).filter(|&rank| rank != own) {
            self.send(rank, bytes.clone());
        }
        let ranks = 0..self.count();
        let value_of = |rank| {
            if rank == own {
                decode(&bytes).0
            } else {
                decode(&poll_until(|| self.try_receive(rank))).0
            }
        };
        ranks.map(value_of).collect()
    }

    /// Sends a value to rank 0, which must [`take`](Self::take) it.
    pub fn give(&mut self, value: &impl Serialize) {
        self.send(0, encode(value));
    }

    /// Waits for what a rank gives.
    pub fn take<T: DeserializeOwned>(&mut self, from: usize) -> T {
        decode(&poll_until(|| self.try_receive(from))).0
    }
}
