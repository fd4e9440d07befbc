//! How the command ends, and how it prints.

use crate::input::InputError;
use std::fmt::Display;
use std::io::{self, Write};

pub(super) const INTERRUPTED: u8 = 130;

pub(super) enum Failure {
    /// A model or a check failed, or the results could not be written.
    Run(String),
    Input(InputError),
    /// With what has become of the results.
    Interrupted(&'static str),
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl Failure {
    /// Returns the exit status.
    pub fn report(self) -> u8 {
        let (status, message) = match self {
            Self::Run(message) => (1, format!("error: {message}")),
            Self::Input(error) => (2, error.to_string()),
            Self::Interrupted(results) => (INTERRUPTED, format!("interrupted: {results}")),
        };
        tell(message);
        status
    }
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub(super) fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes to standard output. A reader that has had enough, such as `head`, is no failure.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Run(format!("cannot print: {error}")))
        }
        _ => Ok(()),
    }
}
