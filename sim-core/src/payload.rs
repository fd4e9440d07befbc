//! A value of any type, stored in place when it is small.
//!
//! This is the only unsafe code in the project. A `Box<dyn Any>` in its place would cost an
//! allocation for every hop; docs/architecture.md has the measurement.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};

type Space = MaybeUninit<[u64; 4]>;

struct Kind {
    id: TypeId,
    drop: unsafe fn(&mut Space),
}

/// Holds the `Kind` of each type as a constant, which the compiler promotes to a static.
struct KindOf<T>(PhantomData<T>);

impl<T: 'static> KindOf<T> {
    const FITS: bool = size_of::<T>() <= size_of::<Space>() && align_of::<T>() <= align_of::<Space>();
    const KIND: &'static Kind = &Kind {
        id: TypeId::of::<T>(),
        // SAFETY: the caller promises what `read` needs.
        drop: |space| drop(unsafe { Self::read(space) }),
    };

    /// # Safety
    /// `space` was filled by `Payload::new::<T>`, and is not read again.
    #[inline(always)]
    unsafe fn read(space: &Space) -> T {
        // SAFETY: `new` wrote a `T` if it fits and a `Box<T>` if not, both properly aligned.
        unsafe {
            if Self::FITS {
                space.as_ptr().cast::<T>().read()
            } else {
                *space.as_ptr().cast::<Box<T>>().read()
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
    pub const EMPTY: Self = Self { kind: None, space: Space::uninit(), marker: PhantomData };

    #[inline(always)]
    pub fn new<T: Send + 'static>(value: T) -> Self {
        let mut space = Space::uninit();
        // SAFETY: `FITS` checks size and alignment, and a box of a sized type is one pointer.
        unsafe {
            if KindOf::<T>::FITS {
                space.as_mut_ptr().cast::<T>().write(value);
            } else {
                space.as_mut_ptr().cast::<Box<T>>().write(Box::new(value));
            }
        }
        Self { kind: Some(KindOf::<T>::KIND), space, marker: PhantomData }
    }

    /// Moves the value out, if it is a `T`.
    #[inline(always)]
    pub fn take<T: 'static>(&mut self) -> Option<T> {
        let kind = self.kind?;
        // A constant may have several addresses, so an unequal address proves nothing.
        if !std::ptr::eq(kind, KindOf::<T>::KIND) && kind.id != TypeId::of::<T>() {
            return None;
        }
        self.kind = None;
        // SAFETY: the kind was that of `T`, and clearing it prevents a second read.
        Some(unsafe { KindOf::<T>::read(&self.space) })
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    #[test]
    fn a_value_comes_out_once_and_only_as_its_own_type() {
        let mut payload = Payload::new(7u32);
        assert_eq!(payload.take::<i32>(), None);
        assert_eq!(payload.take::<u32>(), Some(7));
        assert_eq!(payload.take::<u32>(), None);
        assert_eq!(Payload::new([9u64; 40]).take(), Some([9u64; 40]));
        assert_eq!(Payload::new(u128::MAX).take(), Some(u128::MAX));
    }

    #[test]
    fn small_and_large_values_are_dropped_exactly_once() {
        let shared = Arc::new(());
        let mut payloads = [Payload::new(shared.clone()), Payload::new((shared.clone(), [0u64; 9]))];
        let moved = payloads[1].detach();
        assert_eq!(Arc::strong_count(&shared), 3);
        drop((payloads, moved));
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}
