//! The blocks of timers that a host lends to its sockets and NICs. They are reused, so finished flows cost no timers.

use paceline_core::messages::prefetch;
use std::num::NonZeroU32;

/// Who has a block of timers.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Socket(u32),
    Nic(u32),
    Ranks,
}

#[derive(Clone, Copy)]
struct Block {
    /// Who has it, or had it last.
    owner: Owner,
    /// While it is free, the block to lend after it.
    next_free: u32,
}

#[derive(Default)]
pub(super) struct TimerBlocks {
    blocks: Box<[Block]>,
    /// The block to lend next. It is beyond the last if none is free.
    first_free: u32,
}

impl TimerBlocks {
    pub fn lend(&mut self, owner: Owner) -> u32 {
        let lent = self.first_free;
        if lent as usize == self.blocks.len() {
            let added = (lent + 1..=(2 * lent).max(1)).map(|next_free| Block { owner, next_free });
            self.blocks = self.blocks.iter().copied().chain(added).collect();
        }
        let block = &mut self.blocks[lent as usize];
        block.owner = owner;
        self.first_free = block.next_free;
        lent
    }

    #[inline]
    pub fn warm(&self) {
        prefetch(&self.blocks, 0);
    }

    pub fn free(&mut self, block: u32) {
        self.blocks[block as usize].next_free = self.first_free;
        self.first_free = block;
    }

    #[inline]
    pub fn owner_of(&self, block: u32) -> Owner {
        self.blocks[block as usize].owner
    }
}

/// A block's number, in a form that takes no more room in an `Option`.
#[derive(Clone, Copy)]
pub(super) struct Lent(NonZeroU32);

impl Lent {
    pub fn new(block: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(block))
    }

    #[inline(always)]
    pub fn block(self) -> u32 {
        self.0.get() - 1
    }
}
