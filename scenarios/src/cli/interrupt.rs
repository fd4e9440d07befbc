//! Ctrl-C, and what it does at each stage of a run.

use super::exit::{INTERRUPTED, tell};
use crate::output::results::claim::give_up;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, PoisonError};
use std::time::Duration;

/// How long the files of a finished run may still take, so that a late press does not lose them all.
const GRACE: Duration = Duration::from_millis(700);

#[derive(Clone, Copy)]
pub(super) enum Stage {
    SettingUp,
    /// The engines stop, and the results up to then are written.
    Simulating,
    /// The run has finished.
    Writing,
    Done,
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::SettingUp);
static INTERRUPT: AtomicBool = AtomicBool::new(false);

fn stage() -> Stage {
    *STAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn end_writing() {
    std::thread::sleep(GRACE);
    if let Stage::Writing = stage() {
        tell("interrupted: the result files were not written");
        give_up(INTERRUPTED);
    }
}

fn on_interrupt() {
    // A second press is for a model that never returns.
    let is_second = INTERRUPT.swap(true, Ordering::Relaxed);
    match stage() {
        Stage::Simulating if !is_second => {}
        Stage::Writing if !is_second => _ = std::thread::spawn(end_writing),
        _ => give_up(INTERRUPTED),
    }
}

pub(super) fn enter(stage: Stage) {
    static LISTEN: Once = Once::new();
    *STAGE.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    // If the program has a handler of its own, Ctrl-C stays its business.
    LISTEN.call_once(|| _ = ctrlc::set_handler(on_interrupt));
    if matches!(stage, Stage::Writing) && is_interrupted() {
        std::thread::spawn(end_writing);
    }
}

pub(super) fn is_interrupted() -> bool {
    INTERRUPT.load(Ordering::Relaxed)
}

/// Takes SIGTERM for Ctrl-C too, as that is how `mpirun` passes it on.
pub(super) fn include_termination() {
    #[cfg(unix)]
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM]) {
        std::thread::spawn(move || {
            // A rank may get both signals, which is no second press.
            for _ in signals.forever().filter(|_| !is_interrupted()) {
                on_interrupt();
            }
        });
    }
}

/// Watches for nothing but Ctrl-C.
pub(super) struct StopOnInterrupt;

impl paceline_sync::run::Observer for StopOnInterrupt {
    fn wants_to_stop(&mut self) -> bool {
        is_interrupted()
    }
}
