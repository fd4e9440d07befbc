//! A value of any type that is small enough to be part of a message, as its type takes one byte.

use super::{Kind, KindOf, Space};
use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

const WORDS: usize = 2;

/// The type that each number stands for. Which type gets which may differ from run to run, and no result shows it.
static KINDS: [OnceLock<Kind<WORDS>>; 256] = [const { OnceLock::new() }; _];

/// A number that stands for the type `T` in this process.
pub struct TypeNumber<T>(u8, PhantomData<fn(T) -> T>);

impl<T: 'static> TypeNumber<T> {
    /// The number, if `T` has it.
    #[inline(always)]
    pub fn find(number: u8) -> Option<Self> {
        let kind = KINDS[usize::from(number)].get()?;
        (kind.id == TypeId::of::<T>()).then_some(Self(number, PhantomData))
    }

    /// Gives `T` the number, unless another type has it.
    pub fn claim(number: u8) -> Option<Self> {
        KINDS[usize::from(number)].get_or_init(|| *KindOf::<T, WORDS>::KIND);
        Self::find(number)
    }
}

/// A value of any type in three words, with some bits to spare. Up to 16 bytes need no allocation.
// Invariant: `space` holds a value of the type whose number is the low byte of `word`.
#[repr(C)]
pub struct Compact {
    word: u64,
    space: Space<WORDS>,
    /// Whatever is stored is `Send`, but need not be `Sync`.
    marker: PhantomData<Box<dyn Send>>,
}

impl Compact {
    /// How many bits are free for the owner's use.
    pub const SPARE_BITS: u32 = u64::BITS - u8::BITS;

    /// Stores a value, beside the low bits of `spare`.
    #[inline(always)]
    pub fn new<T: Send + 'static>(number: TypeNumber<T>, value: T, spare: u64) -> Self {
        let mut space = Space::empty();
        space.write(value);
        Self {
            word: spare << u8::BITS | u64::from(number.0),
            space,
            marker: PhantomData,
        }
    }

    /// The number of the value's type.
    #[inline(always)]
    pub fn type_number(&self) -> u8 {
        self.word as u8
    }

    /// The owner's bits.
    #[inline(always)]
    pub fn spare(&self) -> u64 {
        self.word >> u8::BITS
    }

    /// Replaces them.
    #[inline(always)]
    pub fn set_spare(&mut self, spare: u64) {
        self.word = spare << u8::BITS | u64::from(self.type_number());
    }

    #[inline(always)]
    fn holds<T: 'static>(&self) -> bool {
        TypeNumber::<T>::find(self.type_number()).is_some()
    }

    /// The value, if it is a `T`.
    #[inline(always)]
    pub fn get<T: 'static>(&self) -> Option<&T> {
        // SAFETY: a number stands for one type for good, so by the invariant it holds a `T`.
        self.holds::<T>().then(|| unsafe { self.space.borrow() })
    }

    /// The same, to change it.
    #[inline(always)]
    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        // SAFETY: as in `get`.
        self.holds::<T>()
            .then(|| unsafe { self.space.borrow_mut() })
    }

    /// Moves the value out, if it is a `T`.
    #[inline(always)]
    pub fn take<T: 'static>(self) -> Result<T, Self> {
        if !self.holds::<T>() {
            return Err(self);
        }
        // SAFETY: as in `get`, and the value is not dropped here as well.
        Ok(unsafe { ManuallyDrop::new(self).space.read() })
    }
}

impl Drop for Compact {
    #[inline]
    fn drop(&mut self) {
        // A copy goes out of line, or every value that may be dropped would have to be in memory.
        // SAFETY: by the invariant, and nothing reads `space` after a drop.
        unsafe { drop_stored(self.type_number(), (&raw const self.space).read()) }
    }
}

/// # Safety
/// `space` holds a value of the type with this number.
#[inline(never)]
unsafe fn drop_stored(number: u8, mut space: Space<WORDS>) {
    if let Some(kind) = KINDS[usize::from(number)].get() {
        // SAFETY: the caller promises it.
        unsafe { (kind.drop)(&mut space) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    fn compact<T: Send + 'static>(value: T) -> Compact {
        let number = (0..=u8::MAX).find_map(TypeNumber::claim).unwrap();
        Compact::new(number, value, u64::MAX)
    }

    #[test]
    fn a_value_comes_out_only_as_its_own_type_whatever_the_spare_bits() {
        let mut small = compact(7u32);
        assert_eq!(small.spare(), (1 << Compact::SPARE_BITS) - 1);
        small.set_spare(0);
        *small.get_mut::<u32>().unwrap() += 1;
        assert!(small.get::<i32>().is_none());
        assert_eq!(small.take::<i32>().unwrap_err().take::<u32>().ok(), Some(8));
        assert_eq!(compact([9u64; 40]).take::<[u64; 40]>().ok(), Some([9; 40]));
        assert_eq!(compact(u128::MAX).get(), Some(&u128::MAX));
    }

    #[test]
    fn small_and_large_values_are_dropped_exactly_once() {
        let shared = Arc::new(());
        let taken = compact(shared.clone()).take::<Arc<()>>().ok();
        let stored = [
            compact(shared.clone()),
            compact((shared.clone(), [0u64; 9])),
        ];
        assert_eq!(Arc::strong_count(&shared), 4);
        drop((taken, stored));
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}
