//! The message of an event.

use super::{Kind, KindOf, Space};
use std::any::{Any, TypeId};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem;

const WORDS: usize = 4;

/// Invariant: `space` holds a value exactly when `kind` is set, and `kind` is that value's.
pub(crate) struct Payload {
    kind: Option<&'static Kind<WORDS>>,
    space: Space<WORDS>,
    /// Whatever is stored is `Send`, but need not be `Sync`.
    marker: PhantomData<Box<dyn Send>>,
}

/// The kind of a payload that has been seen to hold a `T`. Those that come from the same code have the same.
pub(crate) struct KnownKind<T>(&'static Kind<WORDS>, PhantomData<fn(T) -> T>);

impl Payload {
    #[expect(
        clippy::declare_interior_mutable_const,
        reason = "each use is meant to be a new payload"
    )]
    pub const EMPTY: Self = Self {
        kind: None,
        space: Space::empty(),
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
        self.space.write(value);
        self.kind = Some(KindOf::<T, WORDS>::KIND);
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
            std::ptr::eq(kind, KindOf::<T, WORDS>::KIND) || kind.id == TypeId::of::<T>()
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
        unsafe { self.space.read() }
    }

    pub fn as_any(&self) -> Option<&dyn Any> {
        // SAFETY: by the invariant.
        self.kind.map(|kind| unsafe { (kind.as_any)(&self.space) })
    }

    #[inline(always)]
    pub fn known_kind<T: 'static>(&self) -> Option<KnownKind<T>> {
        let kind = self.kind.filter(|_| self.holds::<T>())?;
        Some(KnownKind(kind, PhantomData))
    }

    /// The value, if it is a `T`. That is quickly seen where its kind is the known one.
    #[inline(always)]
    pub fn get_like<T: 'static>(&self, known: &KnownKind<T>) -> Option<&T> {
        #[cold]
        #[inline(never)]
        fn holds<T: 'static>(payload: &Payload) -> bool {
            payload.holds::<T>()
        }
        let is_known = self.kind.is_some_and(|kind| std::ptr::eq(kind, known.0));
        // SAFETY: either test shows that the kind is that of `T`.
        (is_known || holds::<T>(self)).then(|| unsafe { self.space.borrow() })
    }

    #[inline(always)]
    pub fn get<T: 'static>(&self) -> Option<&T> {
        // SAFETY: the kind is that of `T`.
        self.holds::<T>().then(|| unsafe { self.space.borrow() })
    }

    #[inline]
    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        // SAFETY: the kind is that of `T`.
        self.holds::<T>()
            .then(|| unsafe { self.space.borrow_mut() })
    }

    /// Drops the value, if there is one.
    #[cold]
    pub fn clear(&mut self) {
        *self = Self::EMPTY;
    }

    /// Moves the payload out, whatever its type.
    #[inline(always)]
    pub fn detach(&mut self) -> Self {
        // Only the kind is cleared, where replacing the whole would write the space too.
        Self {
            kind: self.kind.take(),
            space: Space(UnsafeCell::new(*self.space.0.get_mut())),
            marker: PhantomData,
        }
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
        assert!(!payload.holds::<i32>());
        assert_eq!(payload.take::<u32>(), 7);
        assert!(!payload.holds::<u32>());
        assert_eq!(Payload::new([9u64; 40]).take::<[u64; 40]>(), [9; 40]);
        assert_eq!(Payload::new(u128::MAX).take::<u128>(), u128::MAX);
    }

    #[test]
    fn a_cell_can_be_changed_through_a_shared_reference() {
        let mut payload = Payload::new(std::cell::Cell::new(1u8));
        let kind = payload.known_kind::<std::cell::Cell<u8>>().unwrap();
        payload.get_like(&kind).unwrap().set(2);
        assert!(Payload::new(1u8).get_like(&kind).is_none());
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
