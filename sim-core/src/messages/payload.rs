//! A value of any type, stored in place when it is small.
//!
//! This is the only unsafe code in the project. A `Box<dyn Any>` in its place would cost an
//! allocation for every hop; docs/benchmarks.md has the measurement.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};

/// A stored value may have a `Cell` in it, and so be changed through a shared reference.
type Space = UnsafeCell<MaybeUninit<[u64; 4]>>;

struct Kind {
    id: TypeId,
    drop: unsafe fn(&mut Space),
    as_any: unsafe fn(&Space) -> &dyn Any,
}

/// Holds the `Kind` of each type as a constant, which the compiler promotes to a static.
struct KindOf<T>(PhantomData<T>);

impl<T: 'static> KindOf<T> {
    const FITS: bool =
        size_of::<T>() <= size_of::<Space>() && align_of::<T>() <= align_of::<Space>();
    const KIND: &'static Kind = &Kind {
        id: TypeId::of::<T>(),
        // SAFETY: the caller promises what `read` needs.
        drop: |space| drop(unsafe { Self::read(space) }),
        // SAFETY: the caller promises what `borrow` needs.
        as_any: |space| unsafe { Self::borrow(space) },
    };

    /// # Safety
    /// `space` was filled by `Payload::fill::<T>`.
    #[inline(always)]
    unsafe fn borrow(space: &Space) -> &T {
        // SAFETY: `fill` wrote a `T` if it fits and a `Box<T>` if not, both properly aligned.
        unsafe {
            if Self::FITS {
                &*space.get().cast::<T>()
            } else {
                &*space.get().cast::<Box<T>>()
            }
        }
    }

    /// # Safety
    /// `space` was filled by `Payload::fill::<T>`, and is not read again.
    #[inline(always)]
    unsafe fn read(space: &Space) -> T {
        // SAFETY: `fill` wrote a `T` if it fits and a `Box<T>` if not, both properly aligned.
        unsafe {
            if Self::FITS {
                space.get().cast::<T>().read()
            } else {
                *space.get().cast::<Box<T>>().read()
            }
        }
    }
}

/// Invariant: `space` holds a value exactly when `kind` is set, and `kind` is that value's.
pub(crate) struct Payload {
    kind: Option<&'static Kind>,
    space: Space,
    /// Whatever is stored is `Send`, but need not be `Sync`.
    marker: PhantomData<Box<dyn Send>>,
}

impl Payload {
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "each use is meant to be a new payload"
    )]
    pub const EMPTY: Self = Self {
        kind: None,
        space: UnsafeCell::new(MaybeUninit::uninit()),
        marker: PhantomData,
    };

    pub fn new<T: Send + 'static>(value: T) -> Self {
        let mut payload = Self::EMPTY;
        payload.fill(value);
        payload
    }

    /// Puts a value into a payload that is empty. One that was there would be leaked.
    #[inline(always)]
    pub fn fill<T: Send + 'static>(&mut self, value: T) {
        // SAFETY: `FITS` checks size and alignment, and a box of a sized type is one pointer.
        unsafe {
            if KindOf::<T>::FITS {
                self.space.get_mut().as_mut_ptr().cast::<T>().write(value);
            } else {
                self.space
                    .get_mut()
                    .as_mut_ptr()
                    .cast::<Box<T>>()
                    .write(Box::new(value));
            }
        }
        self.kind = Some(KindOf::<T>::KIND);
    }

    /// Moves another payload into one that is empty. Looking to make sure would wait for its cache line.
    #[inline(always)]
    pub fn put(&mut self, other: Self) {
        mem::forget(mem::replace(self, other));
    }

    #[inline(always)]
    pub fn holds<T: 'static>(&self) -> bool {
        // A constant may have several addresses, so only a match of them is proof.
        self.kind.is_some_and(|kind| {
            std::ptr::eq(kind, KindOf::<T>::KIND) || kind.id == TypeId::of::<T>()
        })
    }

    /// Moves the value out. Panics unless it is a `T`.
    #[inline(always)]
    pub fn take<T: 'static>(&mut self) -> T {
        assert!(
            self.holds::<T>(),
            "a payload was taken for another type than its own"
        );
        self.kind = None;
        // SAFETY: the kind was that of `T`, and clearing it prevents a second read.
        unsafe { KindOf::<T>::read(&self.space) }
    }

    pub fn as_any(&self) -> Option<&dyn Any> {
        // SAFETY: by the invariant.
        self.kind.map(|kind| unsafe { (kind.as_any)(&self.space) })
    }

    #[inline(always)]
    pub fn get<T: 'static>(&self) -> Option<&T> {
        // SAFETY: the kind is that of `T`.
        self.holds::<T>()
            .then(|| unsafe { KindOf::<T>::borrow(&self.space) })
    }

    #[inline]
    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        let holds = self.holds::<T>();
        let space = self.space.get_mut().as_mut_ptr();
        // SAFETY: the kind is that of `T`, so `fill` wrote one, or a box of one if it does not fit.
        holds.then(|| unsafe {
            if KindOf::<T>::FITS {
                &mut *space.cast::<T>()
            } else {
                &mut **space.cast::<Box<T>>()
            }
        })
    }

    /// Moves the payload out, whatever its type.
    #[inline(always)]
    pub fn detach(&mut self) -> Self {
        mem::replace(self, Self::EMPTY)
    }
}

impl Drop for Payload {
    #[inline]
    fn drop(&mut self) {
        if let Some(kind) = self.kind {
            // SAFETY: by the invariant, and nothing reads `space` after a drop.
            unsafe { (kind.drop)(&mut self.space) }
        }
    }
}

/// Asks for the cache lines of `items[index]`, which need not exist.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address has no effect but on speed.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        for offset in (0..size_of::<T>()).step_by(64) {
            _mm_prefetch::<_MM_HINT_T0>(
                items
                    .as_ptr()
                    .wrapping_add(index)
                    .wrapping_byte_add(offset)
                    .cast(),
            );
        }
    }
    let _ = (items, index);
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    #[test]
    fn a_value_comes_out_once_and_only_as_its_own_type() {
        let mut payload = Payload::new(7u32);
        assert!(!payload.holds::<i32>());
        assert_eq!(payload.take::<u32>(), 7);
        assert!(!payload.holds::<u32>());
        assert_eq!(Payload::new([9u64; 40]).take::<[u64; 40]>(), [9; 40]);
        assert_eq!(Payload::new(u128::MAX).take::<u128>(), u128::MAX);
    }

    #[test]
    fn a_cell_can_be_changed_through_a_shared_reference() {
        let mut payload = Payload::new(std::cell::Cell::new(1u8));
        payload.get::<std::cell::Cell<u8>>().unwrap().set(2);
        assert_eq!(payload.take::<std::cell::Cell<u8>>().get(), 2);
    }

    #[test]
    fn small_and_large_values_are_dropped_exactly_once() {
        let shared = Arc::new(());
        let mut payloads = [
            Payload::new(shared.clone()),
            Payload::new((shared.clone(), [0u64; 9])),
        ];
        let moved = payloads[1].detach();
        assert_eq!(Arc::strong_count(&shared), 3);
        drop((payloads, moved));
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}
