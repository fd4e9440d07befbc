//! Amounts of data, in bytes or in packets.

use super::number::{Quantity, write_scaled};
use super::{UnitError, written_as_text};
use std::{fmt, str::FromStr};

/// A size in bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl Bytes {
    fn of(quantity: &Quantity, units: &str) -> Result<Self, UnitError> {
        let (scale, prefix, rest) = quantity.prefix();
        let divisor = match (rest, rest.to_lowercase().as_str()) {
            _ if quantity.is_bare_zero() => 1,
            ("B", _) | (_, "byte" | "bytes") => 1,
            (_, "bit" | "bits") => 8,
            ("b" | "", _) if !(rest.is_empty() && prefix.is_empty()) => {
                return Err(quantity.bits_or_bytes("bit", "B"));
            }
            _ => return Err(quantity.wrong_unit(units)),
        };
        quantity.scaled_over(scale, divisor, "byte").map(Self)
    }
}

impl FromStr for Bytes {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        Self::of(
            &Quantity::parse(text, "1500B")?,
            "B, kB, MB, GB, KiB, MiB or GiB",
        )
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [
            ("TB", 10u64.pow(12)),
            ("GB", 10u64.pow(9)),
            ("MB", 10u64.pow(6)),
            ("kB", 1_000),
            ("B", 1),
        ];
        write_scaled(
            f,
            self.0,
            if self.0 < 10_000 { &units[4..] } else { &units },
        )
    }
}

super::compact_as!(Bytes, u64);
written_as_text!(Bytes, "a size, such as 1500B");

/// A length of queue or window, counted in packets or in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Amount {
    /// So many packets, of any size.
    Packets(u64),
    /// So many bytes.
    Bytes(Bytes),
}

impl Amount {
    /// Whether `packets` that hold `bytes` between them are more than this.
    #[inline]
    pub fn is_exceeded_by(self, packets: u64, bytes: u64) -> bool {
        match self {
            Self::Packets(most) => packets > most,
            Self::Bytes(most) => bytes > most.0,
        }
    }

    /// The bytes that this stands for, if each packet has `packet_size`.
    pub fn in_bytes(self, packet_size: Bytes) -> Bytes {
        match self {
            Self::Packets(packets) => Bytes(packets.saturating_mul(packet_size.0)),
            Self::Bytes(bytes) => bytes,
        }
    }
}

impl FromStr for Amount {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let quantity = Quantity::parse(text, "100 packets")?;
        match quantity.unit.to_lowercase().as_str() {
            "packets" | "packet" | "pkts" | "pkt" | "p" => {
                let packets = quantity.scaled(1, "packet")?;
                if quantity
                    .scaled(1_000, "packet")
                    .is_ok_and(|thousandths| thousandths != packets * 1_000)
                {
                    return Err(quantity.error("is not a whole number of packets"));
                }
                Ok(Self::Packets(packets))
            }
            _ if quantity.is_bare_zero() => Ok(Self::Packets(0)),
            _ => Bytes::of(&quantity, "packets, B, kB, MB, KiB or MiB").map(Self::Bytes),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Packets(packets) => write!(f, "{packets} packets"),
            Self::Bytes(bytes) => bytes.fmt(f),
        }
    }
}

impl super::Compact for Amount {
    type Form = (bool, u64);

    fn compact(self) -> Self::Form {
        match self {
            Self::Packets(packets) => (true, packets),
            Self::Bytes(bytes) => (false, bytes.0),
        }
    }

    fn expand((in_packets, count): Self::Form) -> Self {
        if in_packets {
            Self::Packets(count)
        } else {
            Self::Bytes(Bytes(count))
        }
    }
}

written_as_text!(Amount, "packets or bytes, such as 100 packets or 64KiB");
