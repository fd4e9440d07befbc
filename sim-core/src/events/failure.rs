//! The ways in which a run can go wrong.

use crate::units::{NodeId, Time};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// A model failed or panicked.
#[derive(
    Clone,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    thiserror::Error,
    serde::Serialize,
    serde::Deserialize,
)]
#[error("node {name} failed at {time}: {message}")]
pub struct Failure {
    /// When.
    pub time: Time,
    /// Which node.
    pub node: NodeId,
    /// The node's name.
    pub name: String,
    /// What went wrong.
    pub message: String,
}

/// A message reached an engine that had already passed its time. The guard makes this impossible.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a message for node {name} at {time} came late: its engine had already reached {reached}")]
pub struct LateMessage {
    /// The receiver's name.
    pub name: String,
    /// When the message was due.
    pub time: Time,
    /// How far the receiver's engine had got.
    pub reached: Time,
}

thread_local! {
    static IN_MODEL: Cell<bool> = const { Cell::new(false) };
    static PANIC_SITE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Keeps models' panics from being printed: several engines may have one, and only the earliest is told.
#[inline]
fn install_panic_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if IN_MODEL.get() {
                PANIC_SITE.set(info.location().map(ToString::to_string));
            } else {
                previous(info);
            }
        }));
    });
}

/// Runs models, and turns a panic into its message and place.
#[inline]
pub fn catch_panic(run: impl FnOnce()) -> Result<(), String> {
    install_panic_hook();
    let outer = IN_MODEL.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    IN_MODEL.set(outer);
    result.map_err(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let site = PANIC_SITE
            .take()
            .map(|site| format!(" (panicked at {site})"))
            .unwrap_or_default();
        format!("{}{site}", text.unwrap_or("no message"))
    })
}
