//! The keys of `defaults.switch`.

use crate::input::{Fault, Part};
use crate::language::Setup;
use paceline_core::messages::Envelope;
use paceline_core::units::{Amount, Bytes, Fraction, Invalid, Rate, Time};
use paceline_models::cc::DcqcnPreset;
use paceline_models::switch::{MarkingCurve, Scheduling};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// The settings of every switch and router. Where they are silent, switches get what the traffic's transports need.
#[derive(Deserialize, JsonSchema)]
pub(in crate::language) struct SwitchSettings {
    /// The buffer that its ports share, in place of each queue's default limit; by default 32MiB for each 100Gbps of a host's link, and the headroom.
    buffer: Option<Bytes>,
    /// A lossy queue may hold this times the free buffer; by default 1.
    alpha: Option<f64>,
    /// `true` for priority flow control in every class that is in use, or its settings. It is on for RoCE, unless a `buffer` or a queue's `limit` is given.
    #[schemars(schema_with = "flag_or_pfc")]
    #[serde(default)]
    pfc: Option<Part<PfcSettings>>,
    /// The marking curve: `hpcc_repository`, `dcqcn_paper`, `ns3_rdma`, `false`, or its settings; by default what DCQCN or DCTCP needs.
    #[schemars(schema_with = "preset_or_curve")]
    #[serde(default)]
    ecn: Option<Part<Curve>>,
    /// Packets of NDP and Ultra Ethernet are cut down to their headers where they would take a queue above this; by default 8 packets for NDP, and the bandwidth-delay product for the other. `false` drops them instead.
    #[schemars(schema_with = "flag_or_amount")]
    #[serde(default)]
    trim: Option<Part<Amount>>,
    /// The order of the classes at a `fifo`; by default `priority`, and `round_robin` for the priority groups of HPCC's flow files.
    scheduling: Option<Scheduling>,
    /// How long it takes over a packet before that joins a queue; by default 0. Routers have none.
    delay: Option<Time>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct PfcSettings {
    /// The lossless classes; by default all that data uses.
    pub classes: Option<Vec<u8>>,
    /// A neighbour is paused when its packets take more than this times the free buffer; by default 1/8, which doubles with each doubling of a port's rate over the hosts'.
    pub alpha: Option<f64>,
    /// It is also paused when they take more than this.
    pub pause_above: Option<Bytes>,
    /// It may go on when they take this much less; by default 3KiB.
    pub resume_offset: Option<Bytes>,
    /// The headroom of each port and class, in place of the one that its link needs.
    pub headroom: Option<Bytes>,
}

#[derive(Deserialize, JsonSchema)]
struct Curve {
    /// Up to this length nothing is marked.
    kmin: Bytes,
    /// Above this length everything is.
    kmax: Bytes,
    /// The chance of a mark at `kmax`.
    pmax: Fraction,
    /// The rate that the lengths are for, by default 100Gbps. Each port scales them to its own.
    at: Option<Rate>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CurvePreset {
    /// 400kB to 1600kB and 20%, at 100Gbps.
    HpccRepository,
    /// 5kB to 200kB and 1%, at 40Gbps.
    DcqcnPaper,
    /// 40kB to 1000kB and 100%, at 40Gbps.
    Ns3Rdma,
}

fn flag_or_pfc(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "boolean"}, PfcSettings::json_schema(generator)]})
}

fn preset_or_curve(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "boolean"}, CurvePreset::json_schema(generator), Curve::json_schema(generator)]})
}

fn flag_or_amount(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "boolean"}, Amount::json_schema(generator)]})
}

/// What a scenario says of a feature.
#[derive(Clone, Copy, Default)]
pub(super) enum Said<T> {
    #[default]
    Nothing,
    Off,
    On(T),
}

/// The settings, read and checked.
#[derive(Default)]
pub(super) struct Given {
    pub buffer: Option<Bytes>,
    pub alpha: Option<f64>,
    pub pfc: Said<PfcSettings>,
    pub ecn: Said<MarkingCurve>,
    pub trim: Said<Amount>,
    pub scheduling: Option<Scheduling>,
    pub delay: Option<Time>,
}

/// As in the NDP paper.
pub(super) const USUAL_TRIM: Amount = Amount::Packets(8);

fn check_alpha(alpha: Option<f64>) -> Result<(), Invalid> {
    Invalid::unless(
        alpha.is_none_or(|alpha| (0.001..=1_000.0).contains(&alpha)),
        "alpha",
        "be from 0.001 to 1000",
    )
}

/// Reads a key that is `false`, `true` for the usual value, or a value of its own.
fn flag_or<K, T>(
    part: Option<Part<K>>,
    setup: &Setup,
    usual: T,
    read: fn(Part<K>, &Setup) -> Result<T, Fault>,
) -> Result<Said<T>, Fault> {
    let Some(part) = part else {
        return Ok(Said::Nothing);
    };
    match setup.document().read(part.place) {
        Ok(false) => Ok(Said::Off),
        Ok(true) => Ok(Said::On(usual)),
        Err(_) => read(part, setup)
            .map(Said::On)
            .map_err(|fault| fault.within(part.place)),
    }
}

fn read_curve(part: Part<Curve>, setup: &Setup) -> Result<MarkingCurve, Fault> {
    if setup.document().is_map(part.place) {
        let Curve {
            kmin,
            kmax,
            pmax,
            at,
        } = setup.read(part)?;
        Invalid::unless(kmin <= kmax, "kmax", "be at least `kmin`")?;
        return Ok(MarkingCurve {
            kmin,
            kmax,
            pmax,
            rate: at.unwrap_or(Rate::from_gbps(100)),
        });
    }
    Ok(match setup.document().read(part.place)? {
        CurvePreset::HpccRepository => DcqcnPreset::HpccRepository.marking(),
        CurvePreset::Ns3Rdma => DcqcnPreset::Ns3Rdma.marking(),
        CurvePreset::DcqcnPaper => MarkingCurve {
            kmin: Bytes(5_000),
            kmax: Bytes(200_000),
            pmax: Fraction::new(0.01),
            rate: Rate::from_gbps(40),
        },
    })
}

fn read_pfc(part: Part<PfcSettings>, setup: &Setup) -> Result<PfcSettings, Fault> {
    let settings = setup.read(part)?;
    check_alpha(settings.alpha)?;
    let are_classes = |listed: &Vec<u8>| {
        !listed.is_empty() && listed.iter().all(|&class| class < Envelope::CLASSES)
    };
    Invalid::unless(
        settings.classes.as_ref().is_none_or(are_classes),
        "classes",
        "list classes from 0 to 7",
    )?;
    Ok(settings)
}

impl Given {
    pub fn is_only_a_delay(&self) -> bool {
        let Self {
            buffer,
            alpha,
            pfc,
            ecn,
            trim,
            scheduling,
            delay,
        } = self;
        delay.is_some()
            && matches!(
                (buffer, alpha, scheduling, pfc, ecn, trim),
                (
                    None,
                    None,
                    None,
                    Said::Nothing,
                    Said::Nothing,
                    Said::Nothing
                )
            )
    }

    pub fn read(part: Part<SwitchSettings>, setup: &Setup) -> Result<Self, Fault> {
        let SwitchSettings {
            buffer,
            alpha,
            pfc,
            ecn,
            trim,
            scheduling,
            delay,
        } = setup.read(part)?;
        Invalid::unless(buffer != Some(Bytes(0)), "buffer", "be above zero")?;
        Invalid::unless(
            delay.is_none_or(|delay| delay <= Time::from_secs(1)),
            "delay",
            "be at most 1s",
        )?;
        check_alpha(alpha)?;
        Ok(Self {
            buffer,
            alpha,
            scheduling,
            delay,
            pfc: flag_or(pfc, setup, PfcSettings::default(), read_pfc)?,
            ecn: flag_or(ecn, setup, DcqcnPreset::default().marking(), read_curve)?,
            trim: flag_or(trim, setup, USUAL_TRIM, |part, setup| setup.read(part))?,
        })
    }
}
