//! The few highest of many things.

/// Keeps the things with the highest keys, from the highest. Of equal ones, the earlier stay.
pub(crate) struct Highest<K, T> {
    most: usize,
    kept: Vec<(K, T)>,
}

impl<K: PartialOrd, T> Highest<K, T> {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            kept: Vec::new(),
        }
    }

    /// `thing` is called only if it is kept.
    pub fn add(&mut self, key: K, thing: impl FnOnce() -> T) {
        let place = self.kept.partition_point(|other| other.0 >= key);
        if place < self.most {
            self.kept.insert(place, (key, thing()));
            self.kept.truncate(self.most);
        }
    }

    pub fn into_things(self) -> impl Iterator<Item = T> {
        self.kept.into_iter().map(|kept| kept.1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.kept.iter().map(|kept| &kept.1)
    }
}
