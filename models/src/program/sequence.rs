//! Programs that go through their steps in order, and make each only when its turn comes.

use super::{Operation, Program};
use smallvec::SmallVec;

/// One step of a [`Sequence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Does an operation, and goes on when it is over.
    Run(Operation),
    /// Starts an operation under a handle, and goes on at once.
    Start(Operation, u8),
    /// Goes on when all operations under a handle are over.
    Wait(u8),
}

/// The number of an operation that is run. Any other has its handle and 1.
const BLOCKING: u32 = 0;

/// A program of the steps of an iterator.
pub struct Sequence<I> {
    steps: I,
    awaited: Option<u32>,
    /// How many operations are under way, by their number.
    open: SmallVec<u32, 6>,
}

impl<I: Iterator<Item = Step> + Send + 'static> Sequence<I> {
    /// The program of these steps.
    pub fn boxed(steps: impl IntoIterator<IntoIter = I>) -> Box<dyn Program> {
        Box::new(Self {
            steps: steps.into_iter(),
            awaited: None,
            open: SmallVec::new(),
        })
    }

    fn open(&mut self, number: u32) -> &mut u32 {
        let index = number as usize;
        self.open.resize(self.open.len().max(index + 1), 0);
        &mut self.open[index]
    }
}

impl<I: Iterator<Item = Step> + Send + 'static> Program for Sequence<I> {
    fn next_ready(&mut self) -> Option<(u32, Operation)> {
        while self.awaited.is_none_or(|number| *self.open(number) == 0) {
            self.awaited = None;
            let (number, operation) = match self.steps.next()? {
                Step::Run(operation) => (*self.awaited.insert(BLOCKING), operation),
                Step::Start(operation, handle) => (u32::from(handle) + 1, operation),
                Step::Wait(handle) => {
                    self.awaited = Some(u32::from(handle) + 1);
                    continue;
                }
            };
            *self.open(number) += 1;
            return Some((number, operation));
        }
        None
    }

    fn on_finished(&mut self, number: u32) {
        *self.open(number) -= 1;
    }
}
