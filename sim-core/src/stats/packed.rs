//! Records that are only read any more, in as few bytes as their numbers need.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::marker::PhantomData;

/// A list of small records, each of which takes as many bytes as the longest needs in postcard's format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packed<T> {
    /// That width, and then the records.
    bytes: Box<[u8]>,
    record: PhantomData<fn() -> T>,
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self {
            bytes: Box::default(),
            record: PhantomData,
        }
    }
}

impl<T: Serialize + DeserializeOwned> Packed<T> {
    /// Packs records. Panics if one needs more than 255 bytes.
    pub fn new(records: &[T]) -> Self {
        let size = |record| postcard::serialized_size(record).expect("plain data can be written");
        let Some(width) = records.iter().map(size).max() else {
            return Self::default();
        };
        let mut bytes = vec![0; 1 + width * records.len()];
        bytes[0] = width.try_into().expect("a record is small");
        for (record, place) in records.iter().zip(bytes[1..].chunks_mut(width.max(1))) {
            postcard::to_slice(record, place).expect("its size was measured");
        }
        Self {
            bytes: bytes.into(),
            record: PhantomData,
        }
    }

    /// The record at an index. Panics if there is none.
    pub fn get(&self, index: usize) -> T {
        let width = usize::from(self.bytes[0]);
        postcard::from_bytes(&self.bytes[1 + index * width..][..width])
            .expect("it was written as this type")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_unequal_lengths_come_back_as_they_were() {
        let records = [(0, None), (u64::MAX, Some(0.1)), (300, None)];
        let packed = Packed::<(u64, Option<f64>)>::new(&records);
        assert_eq!([0, 1, 2].map(|index| packed.get(index)), records);
    }
}
