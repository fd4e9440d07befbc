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
    InputError::new_err(error.cause().to_owned())
}

pub fn refused(error: SteeringError) -> PyErr {
    mistake(error)
}

pub fn mistake(message: impl Display) -> PyErr {
    InputError::new_err(message.to_string())
}

pub fn failure(message: impl Display) -> PyErr {
    RunError::new_err(message.to_string())
}
