//! The exceptions, whose messages are the command's.

use paceline::steering::SteeringError;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};
use std::fmt::Display;

create_exception!(
    paceline,
    InputError,
    PyValueError,
    "A scenario, a file or an argument is at fault."
);
create_exception!(
    paceline,
    RunError,
    PyRuntimeError,
    "A model or an expectation failed, or the results could not be written."
);

pub fn input(error: paceline::InputError) -> PyErr {
    mistake(error.cause())
}

pub fn refused(error: SteeringError) -> PyErr {
    mistake(error)
}

pub fn mistake(message: impl Display) -> PyErr {
    InputError::new_err(in_pythons_terms(message))
}

pub fn failure(message: impl Display) -> PyErr {
    RunError::new_err(message.to_string())
}

/// The command's advice names its options, which are arguments here.
fn in_pythons_terms(message: impl Display) -> String {
    let message = message.to_string();
    let message = message.replace("add --replace", "pass replace=True");
    message.replace(
        "try --set 'sweep={seed: [1, 2, 3]}'",
        "pass over={\"seed\": [1, 2, 3]}",
    )
}
