//! The values of a sweep's axis as numbers.

use crate::language::axes::quantity;
use crate::language::bandwidth_delay::products;
use crate::output::figures::Unit;

/// Values that are all quantities of one unit, in seconds, bits a second or bytes.
pub(super) struct Quantities {
    pub values: Vec<f64>,
    pub unit: Unit,
    /// What plain numbers count, if the values say.
    pub counted_in: Option<&'static str>,
}

fn counted_in(label: &str) -> Option<&'static str> {
    let of_packets = label.ends_with("packets").then_some("packets");
    of_packets.or(products(label).map(|_| "BDP"))
}

impl Quantities {
    /// A bare number goes with any unit.
    pub fn of(labels: &[String]) -> Option<Self> {
        let quantities: Vec<_> = labels
            .iter()
            .map(|label| quantity(label))
            .collect::<Option<_>>()?;
        let kinds = quantities
            .iter()
            .zip(labels)
            .map(|(quantity, label)| (quantity.1, counted_in(label)));
        let mut kinds = kinds.filter(|&kind| kind != (Unit::Plain, None));
        let (unit, counted_in) = kinds.next().unwrap_or((Unit::Plain, None));
        let values = quantities.iter().map(|quantity| quantity.0).collect();
        kinds
            .all(|kind| kind == (unit, counted_in))
            .then_some(Self {
                values,
                unit,
                counted_in,
            })
    }

    /// What the name of their column ends in, unless they were bare numbers all along.
    pub fn suffix(&self) -> Option<&'static str> {
        Some(match (self.unit, self.counted_in) {
            (Unit::Seconds, _) => "s",
            (Unit::BitsASecond, _) => "bps",
            (Unit::Bytes, _) => "bytes",
            (Unit::Share, _) => "share",
            (Unit::Plain, Some("BDP")) => "bdp",
            (Unit::Plain, counted_in) => counted_in?,
        })
    }
}
