//! The attributes of nodes and edges that mean something here, under the names that files give them.

use super::graph::{Line, Site};
use crate::input::{InputError, Source};
use crate::language::Settled;
use paceline_core::network::{Capacity, Loss};
use paceline_core::units::{Fraction, Rate, Time};
use std::borrow::Cow;
use std::str::FromStr;

/// A key and its value, with the offset of the value in the file.
pub(super) struct Attribute<'a> {
    pub key: Cow<'a, str>,
    pub value: Cow<'a, str>,
    pub offset: usize,
}

pub(super) struct Attributes<'a> {
    pub source: &'a Source,
    pub list: Vec<Attribute<'a>>,
    /// Where the node or the edge begins.
    pub offset: usize,
}

impl Attributes<'_> {
    /// The first of some keys that has a value, in any letter case.
    fn find(&self, keys: &[&str]) -> Option<&Attribute<'_>> {
        let named = |key: &&str| {
            self.list
                .iter()
                .find(|own| own.key.eq_ignore_ascii_case(key) && !own.value.trim().is_empty())
        };
        keys.iter().find_map(named)
    }

    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        self.find(keys).map(|attribute| attribute.value.trim())
    }

    pub fn required(&self, key: &str) -> Result<&str, InputError> {
        self.text(&[key])
            .ok_or_else(|| self.error(&[], format!("this has no `{key}`")))
    }

    pub fn error(&self, keys: &[&str], message: impl std::fmt::Display) -> InputError {
        self.source.error_at(
            self.find(keys)
                .map_or(self.offset, |attribute| attribute.offset),
            message,
        )
    }

    pub fn number(&self, keys: &[&str]) -> Result<Option<f64>, InputError> {
        let parse = |Attribute { key, value, .. }: &Attribute| {
            let number = value
                .trim()
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| {
                self.error(
                    keys,
                    format!(
                        "`{key}` is `{value}`, which is not a number with a point for decimals"
                    ),
                )
            })
        };
        self.find(keys).map(parse).transpose()
    }

    /// A quantity with its unit. A bare number could be in any unit, so it is passed over and noted in `bare`.
    fn quantity<T: FromStr<Err = paceline_core::units::UnitError>>(
        &self,
        keys: &[&str],
        bare: &mut Option<String>,
    ) -> Result<Option<T>, InputError> {
        let Some(Attribute { key, value, .. }) = self.find(keys) else {
            return Ok(None);
        };
        if value.trim().parse::<f64>().is_ok() {
            *bare = Some(key.to_string());
            return Ok(None);
        }
        self.parsed(keys)
    }

    pub fn parsed<T: FromStr<Err = paceline_core::units::UnitError>>(
        &self,
        keys: &[&str],
    ) -> Result<Option<T>, InputError> {
        self.text(keys)
            .map(str::parse)
            .transpose()
            .map_err(|error| self.error(keys, error))
    }

    pub fn site(&self, id: &str) -> Result<Site, InputError> {
        let position =
            self.number(&["latitude", "lat"])?
                .zip(self.number(&["longitude", "lon", "long"])?);
        Ok(Site {
            id: id.to_owned(),
            label: self.text(&["label", "name"]).unwrap_or(id).to_owned(),
            position,
            offset: self.offset,
        })
    }

    pub fn line(&self, ends: [&str; 2]) -> Result<Line, InputError> {
        let mut bare = None;
        let raw = self
            .number(&["LinkSpeedRaw"])?
            .filter(|&bps| bps >= 1.0)
            .map(|bps| Rate::from_bps(bps.round() as u64));
        let rate = raw.map_or_else(
            || self.quantity(&["rate", "bandwidth", "capacity"], &mut bare),
            |rate| Ok(Some(rate)),
        )?;
        let latency: Option<Time> = self.quantity(&["latency", "delay"], &mut bare)?;
        let loss = self
            .parsed::<Fraction>(&["loss", "packet_loss"])?
            .map(Loss::from);
        let settings = Settled {
            capacity: rate.map(Capacity::Rate),
            latency,
            loss,
            ..Settled::default()
        };
        Ok(Line {
            ends: ends.map(str::to_owned),
            settings,
            weight: self.number(&["weight"])?,
            bare,
            offset: self.offset,
        })
    }
}
