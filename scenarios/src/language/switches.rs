//! `defaults.switch`: the shared buffer of every switch, with its marking, trimming and flow control.

use crate::routing::Role;
use crate::topology::Blueprint;
use crate::{
    Amount, Bytes, Demands, Envelope, Fault, Fraction, Host, Internet, Invalid, MarkingCurve, Part, Pfc,
    Rate, Setup, SharedBuffer,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use std::sync::Arc;

/// The settings of every switch.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SwitchSettings {
    /// The buffer that its ports share, in place of each queue's default limit.
    buffer: Bytes,
    /// A lossy queue may hold this times the free buffer; by default 1.
    alpha: Option<f64>,
    /// `true` for priority flow control in every class that is in use, or its settings.
    #[schemars(schema_with = "flag_or_pfc")]
    #[serde(default)]
    pfc: Option<Part<PfcSettings>>,
    /// The marking curve: `hpcc_repository` (the default), `dcqcn_paper`, `ns3_rdma`, `false`, or its settings.
    #[schemars(schema_with = "preset_or_curve")]
    #[serde(default)]
    ecn: Option<Part<Curve>>,
    /// NDP's packets are cut down to their headers where they would take a queue above this.
    trim: Option<Amount>,
}

#[derive(Default, Deserialize, JsonSchema)]
struct PfcSettings {
    /// The lossless classes; by default all that are in use.
    classes: Option<Vec<u8>>,
    /// A neighbour is paused when its packets take more than this times the free buffer; by default 1/8.
    alpha: Option<f64>,
    /// It is also paused when they take more than this.
    pause_above: Option<Bytes>,
    /// It may go on when they take this much less; by default 3KiB.
    resume_offset: Option<Bytes>,
    /// The headroom of each port and class, in place of the one that its link needs.
    headroom: Option<Bytes>,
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

fn check_alpha(alpha: f64) -> Result<f64, Invalid> {
    Invalid::unless((0.001..=1_000.0).contains(&alpha), "alpha", "be from 0.001 to 1000").map(|()| alpha)
}

fn marking(part: Option<Part<Curve>>, setup: &Setup) -> Result<Option<MarkingCurve>, Fault> {
    let preset = match part {
        Some(part) if setup.document().is_map(part.place) => {
            let Curve { kmin, kmax, pmax, at } = setup.read(part)?;
            let curve = MarkingCurve {
                from: kmin,
                until: kmax,
                chance: pmax,
                rate: at.unwrap_or(Rate::from_gbps(100)),
            };
            return if kmin <= kmax {
                Ok(Some(curve))
            } else {
                Err(part.fault("`kmax` must be at least `kmin`"))
            };
        }
        Some(part) => match setup.document().read(part.place) {
            Ok(false) => return Ok(None),
            Ok(true) => CurvePreset::HpccRepository,
            Err(_) => setup.document().read(part.place)?,
        },
        None => CurvePreset::HpccRepository,
    };
    let (from, until, chance, gbps) = match preset {
        CurvePreset::HpccRepository => (400_000, 1_600_000, 0.2, 100),
        CurvePreset::DcqcnPaper => (5_000, 200_000, 0.01, 40),
        CurvePreset::Ns3Rdma => (40_000, 1_000_000, 1.0, 40),
    };
    Ok(Some(MarkingCurve {
        from: Bytes(from),
        until: Bytes(until),
        chance: Fraction::new(chance),
        rate: Rate::from_gbps(gbps),
    }))
}

fn flow_control(
    part: Part<PfcSettings>,
    blueprint: &Blueprint,
    internet: &Internet,
) -> Result<Option<Pfc>, Fault> {
    let (setup, network) = (blueprint.setup(), blueprint.network());
    let settings = match setup.document().is_map(part.place) {
        true => setup.read(part)?,
        false if setup.document().read(part.place)? => PfcSettings::default(),
        false => return Ok(None),
    };
    let (mut classes, mut largest_packet) = internet.demands();
    let is_users =
        |node| Role::of(network, node) == Role::Other || network.model(node).is_some_and(Host::has_app);
    if network.topology().nodes().any(is_users) {
        // Nothing says what a user's model will send.
        (classes, largest_packet) = (classes | 1, largest_packet.max(Demands::default().largest_packet));
    }
    if let Some(listed) = settings.classes {
        let are_classes = !listed.is_empty() && listed.iter().all(|&class| class < Envelope::CLASSES);
        Invalid::unless(are_classes, "classes", "list classes from 0 to 7")?;
        classes = listed.iter().fold(0, |bits, class| bits | 1 << class);
    }
    let PfcSettings { pause_above, headroom, .. } = settings;
    let (alpha, resume_offset) =
        (check_alpha(settings.alpha.unwrap_or(0.125))?, settings.resume_offset.unwrap_or(Bytes(3_072)));
    Ok(Some(Pfc { classes, alpha, pause_above, resume_offset, largest_packet, headroom }))
}

pub(super) fn apply(
    blueprint: &mut Blueprint,
    part: Part<SwitchSettings>,
    internet: &Internet,
) -> Result<(), Fault> {
    let SwitchSettings { buffer, alpha, pfc, ecn, trim } = blueprint.setup().read(part)?;
    Invalid::unless(buffer.0 > 0, "buffer", "be above zero")?;
    let pfc = pfc
        .map(|pfc| flow_control(pfc, blueprint, internet).map_err(|fault| fault.within(pfc.place)))
        .transpose()?;
    let (alpha, marking) = (check_alpha(alpha.unwrap_or(1.0))?, marking(ecn, blueprint.setup())?);
    let buffer = Arc::new(SharedBuffer { size: buffer, alpha, marking, trim, pfc: pfc.flatten() });
    let network = &mut blueprint.network;
    let switches =
        Vec::from_iter(network.topology().nodes().filter(|&node| Role::of(network, node) == Role::Switch));
    if switches.is_empty() {
        return Err("these settings are for nodes whose model is `switch`, and there is none".into());
    }
    Ok(switches
        .into_iter()
        .try_for_each(|node| network.share_buffer(node, &buffer))
        .map_err(|error| error.to_string())?)
}
