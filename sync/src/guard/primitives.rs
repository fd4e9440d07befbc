//! All that the guard shares memory through, so that loom can stand in for it.

#[cfg(all(test, feature = "loom"))]
pub(super) use checked::Queue;
#[cfg(all(test, feature = "loom"))]
pub(super) use loom::sync::{
    Condvar, Mutex,
    atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, fence},
};

#[cfg(not(all(test, feature = "loom")))]
pub(super) use crossbeam_queue::SegQueue as Queue;
#[cfg(not(all(test, feature = "loom")))]
pub(super) use std::sync::{
    Condvar, Mutex,
    atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, fence},
};

#[cfg(all(test, feature = "loom"))]
mod checked {
    use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::collections::VecDeque;
    use std::sync::Mutex;

    /// A queue that orders nothing for loom: an item is seen only once other atomics have made its count visible.
    pub struct Queue<T> {
        pushed: AtomicUsize,
        /// How many have been popped, and the others.
        items: Mutex<(usize, VecDeque<T>)>,
    }

    impl<T> Queue<T> {
        pub fn new() -> Self {
            Self {
                pushed: AtomicUsize::new(0),
                items: Mutex::default(),
            }
        }

        pub fn push(&self, item: T) {
            self.pushed.fetch_add(1, Relaxed);
            self.items.lock().unwrap().1.push_back(item);
        }

        pub fn pop(&self) -> Option<T> {
            let visible = self.pushed.load(Relaxed);
            let (popped, items) = &mut *self.items.lock().unwrap();
            let item = (*popped < visible).then(|| items.pop_front())??;
            *popped += 1;
            Some(item)
        }
    }
}
