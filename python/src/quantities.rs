//! Times, rates and sizes: as a scenario writes them, or as numbers of seconds, bits a second and bytes.

use crate::errors::mistake;
use paceline::{Amount, Bytes, Fraction, Rate, Time};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};
use std::fmt::Display;
use std::str::FromStr;

pub trait Unit: FromStr<Err: Display> {
    /// What a number is in.
    const BASE: &str;

    fn from_number(number: f64) -> Option<Self>;
}

impl Unit for Time {
    const BASE: &str = "seconds, from 0 to 1e7";

    fn from_number(number: f64) -> Option<Self> {
        (0.0..=1e7)
            .contains(&number)
            .then(|| Self::from_secs_f64(number))
    }
}

impl Unit for Rate {
    const BASE: &str = "bits a second, from 1 to 1e18";

    fn from_number(number: f64) -> Option<Self> {
        (1.0..=1e18)
            .contains(&number)
            .then(|| Self::from_bps(number.round() as u64))
    }
}

impl Unit for Bytes {
    const BASE: &str = "bytes, from 0 to 1e18";

    fn from_number(number: f64) -> Option<Self> {
        (0.0..=1e18)
            .contains(&number)
            .then(|| Self(number.round() as u64))
    }
}

impl Unit for Fraction {
    const BASE: &str = "a share, from 0 to 1";

    fn from_number(number: f64) -> Option<Self> {
        (0.0..=1.0).contains(&number).then(|| Self::new(number))
    }
}

impl Unit for Amount {
    const BASE: &str = "a length with its unit, such as `20 packets` or `30kB`";

    fn from_number(_: f64) -> Option<Self> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Quantity<T>(pub T);

impl<'py, T: Unit> FromPyObject<'_, 'py> for Quantity<T> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(text) = value.cast::<PyString>() {
            return text.to_str()?.parse().map(Self).map_err(mistake);
        }
        let is_flag = value.is_instance_of::<PyBool>();
        let number = value.extract().ok().filter(|_| !is_flag);
        let misfit = || mistake(format!("expected {}, but found {}", T::BASE, *value));
        number.and_then(T::from_number).map(Self).ok_or_else(misfit)
    }
}

pub fn given<T>(quantity: Option<Quantity<T>>) -> Option<T> {
    quantity.map(|quantity| quantity.0)
}
