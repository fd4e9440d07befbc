//! Values of any type, stored in place when they are small.
//!
//! This is the only unsafe code in the project. A `Box<dyn Any>` in its place would cost an
//! allocation for every hop; docs/benchmarks.md has the measurement.
#![allow(unsafe_code)]

mod compact;
mod payload;

pub use compact::{Compact, TypeNumber};
pub(crate) use payload::{KnownKind, Payload};

use std::any::{Any, TypeId};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

const CACHE_LINE: usize = 64;

/// Room for a value, or for a box of one that does not fit. It does not know what it holds.
// A stored value may have a `Cell` in it, and so be changed through a shared reference.
struct Space<const WORDS: usize>(UnsafeCell<MaybeUninit<[u64; WORDS]>>);

impl<const WORDS: usize> Space<WORDS> {
    #[inline(always)]
    const fn empty() -> Self {
        const { assert!(WORDS > 0, "a box must fit") };
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// Stores a value. One that was there is leaked.
    #[inline(always)]
    fn write<T: 'static>(&mut self, value: T) {
        let space = self.0.get();
        // SAFETY: `FITS` checks size and alignment, and a box of a sized type is one pointer.
        unsafe {
            if KindOf::<T, WORDS>::FITS {
                space.cast::<T>().write(value);
            } else {
                space.cast::<Box<T>>().write(Box::new(value));
            }
        }
    }

    /// # Safety
    /// It holds a `T`.
    #[inline(always)]
    unsafe fn borrow<T: 'static>(&self) -> &T {
        // SAFETY: `write` stored a `T` if it fits and a `Box<T>` if not, both properly aligned.
        unsafe {
            if KindOf::<T, WORDS>::FITS {
                &*self.0.get().cast::<T>()
            } else {
                &*self.0.get().cast::<Box<T>>()
            }
        }
    }

    /// # Safety
    /// It holds a `T`.
    #[inline(always)]
    unsafe fn borrow_mut<T: 'static>(&mut self) -> &mut T {
        // SAFETY: as in `borrow`.
        unsafe {
            if KindOf::<T, WORDS>::FITS {
                &mut *self.0.get().cast::<T>()
            } else {
                &mut *self.0.get().cast::<Box<T>>()
            }
        }
    }

    /// # Safety
    /// It holds a `T`, and is taken to hold nothing afterwards.
    #[inline(always)]
    unsafe fn read<T: 'static>(&self) -> T {
        // SAFETY: as in `borrow`.
        unsafe {
            if KindOf::<T, WORDS>::FITS {
                self.0.get().cast::<T>().read()
            } else {
                *self.0.get().cast::<Box<T>>().read()
            }
        }
    }
}

/// The type of a stored value. Its functions need a space that holds such a value.
#[derive(Clone, Copy)]
struct Kind<const WORDS: usize> {
    id: TypeId,
    drop: unsafe fn(&mut Space<WORDS>),
    as_any: unsafe fn(&Space<WORDS>) -> &dyn Any,
}

/// Holds the `Kind` of each type as a constant, which the compiler promotes to a static.
struct KindOf<T, const WORDS: usize>(PhantomData<T>);

impl<T: 'static, const WORDS: usize> KindOf<T, WORDS> {
    const FITS: bool = size_of::<T>() <= size_of::<Space<WORDS>>()
        && align_of::<T>() <= align_of::<Space<WORDS>>();
    const KIND: &'static Kind<WORDS> = &Kind {
        id: TypeId::of::<T>(),
        // SAFETY: the caller promises what `read` needs.
        drop: |space| drop(unsafe { space.read::<T>() }),
        // SAFETY: the caller promises what `borrow` needs.
        as_any: |space| unsafe { space.borrow::<T>() },
    };
}

#[inline(always)]
fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address has no effect but on speed.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}

/// Asks for the cache lines of `items[index]`, which need not exist.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let start = items.as_ptr().wrapping_add(index).cast::<u8>();
    for offset in (0..size_of::<T>()).step_by(CACHE_LINE) {
        prefetch_line(start.wrapping_add(offset));
    }
}

/// Asks for all the cache lines of a value, such as a slice or what a box holds.
#[inline(always)]
pub fn prefetch_all<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let end = start.wrapping_add(size_of_val(value));
    let mut line = start.map_addr(|address| address & !(CACHE_LINE - 1));
    while line < end {
        prefetch_line(line);
        line = line.wrapping_add(CACHE_LINE);
    }
}
