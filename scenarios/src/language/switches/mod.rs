//! The switches' shared buffer, marking, trimming and flow control: what the scenario says of them, and where it
//! is silent, what its transports need.

mod delay;
mod settings;
mod short_queues;
mod survey;
mod thresholds;

pub(super) use settings::SwitchSettings;

use crate::input::{Fault, Part};
use crate::language::blueprint::Blueprint;
use crate::language::{Experiment, Setup};
use paceline_core::model::Network;
use paceline_core::units::{Amount, Bytes, Invalid};
use paceline_models::cc::DcqcnPreset;
use paceline_models::fluid::FlowLinks;
use paceline_models::internet::Internet;
use paceline_models::switch::{MarkingCurve, Pfc, Scheduling, SharedBuffer, ShortQueues};
use settings::{Given, PfcSettings, Said, USUAL_TRIM};
use short_queues::Unsized;
use survey::{Needs, Ports};

/// The HPCC repository's buffer, for hosts with links of 100Gbps.
const USUAL_BUFFER: Bytes = Bytes(32 << 20);
const USUAL_PFC_ALPHA: f64 = 0.125;
const USUAL_RESUME_OFFSET: Bytes = Bytes(3_072);

struct Switches<'a> {
    given: Given,
    needs: Needs,
    ports: Ports,
    usual_scheduling: Scheduling,
    setup: &'a Setup<'a>,
}

/// What is left to be set once the routes are known.
pub(super) struct Unfinished {
    /// The size of DCTCP's packets, if it still needs [`thresholds`].
    unmarked: Option<Bytes>,
    buffer: Option<Unsized>,
}

impl Unfinished {
    pub fn finish(self, experiment: &mut Experiment, setup: &Setup) -> Result<(), Fault> {
        if let Some(packet) = self.unmarked {
            thresholds::assume(experiment, packet, setup);
        }
        self.buffer
            .map_or(Ok(()), |buffer| buffer.size(experiment, setup))
    }
}

/// Sets the switches up, as far as that can be done without the routes.
pub(super) fn apply(
    blueprint: &mut Blueprint,
    part: Option<Part<SwitchSettings>>,
    internet: &mut Internet,
) -> Result<Unfinished, Fault> {
    if blueprint.flow_links != FlowLinks::All {
        return set_up(blueprint, part, internet);
    }
    // Of all this, the flow level has only the delay and the order of classes.
    let flows = internet.traffic.iter().flat_map(|traffic| &traffic.flows);
    if part.is_some() || flows.map(|flow| flow.class).any(|class| class > 0) {
        blueprint
            .setup()
            .without_remarks(|| set_up(blueprint, part, internet))?;
    }
    Ok(Unfinished {
        unmarked: None,
        buffer: None,
    })
}

fn set_up(
    blueprint: &mut Blueprint,
    part: Option<Part<SwitchSettings>>,
    internet: &mut Internet,
) -> Result<Unfinished, Fault> {
    let setup = blueprint.setup();
    let network = &mut blueprint.network;
    let given = part
        .map(|part| Given::read(part, setup))
        .transpose()?
        .unwrap_or_default();
    if let Some(delay) = given.delay {
        blueprint.forwarding_delay = delay::add(network, delay)?;
    }
    let is_asked_for = part.is_some() && !given.is_only_a_delay();
    let switches = Switches {
        given,
        needs: Needs::of(internet, network),
        ports: Ports::of(network, is_asked_for),
        usual_scheduling: blueprint.scheduling,
        setup,
    };
    let Switches {
        given,
        needs,
        ports,
        ..
    } = &switches;
    if is_asked_for && ports.switches.is_empty() {
        return Err("these settings are for switches, and for routers whose queues can share a buffer, and there is none".into());
    }
    let lacks_threshold = needs.threshold.filter(|_| !ports.offer_ecn);
    Invalid::unless(
        lacks_threshold.is_none() || !matches!(given.ecn, Said::Off),
        "ecn",
        "not be `false`, as DCTCP is steered by marks and no queue gives any",
    )?;
    let is_wanted = switches.assumes_pfc()
        || needs.trimming()
        || needs.has_packet_classes
        || (needs.curve.is_some() && !ports.offer_ecn);
    let has_buffer =
        is_asked_for || (is_wanted && !ports.switches.is_empty() && !ports.have_other_queues);
    let buffer = has_buffer
        .then(|| switches.share_buffers(network))
        .transpose()?;
    switches.note_unmet_needs(has_buffer);
    if needs.adapts_to_reordering && !internet.keeps_order(network) {
        setup.assume(
            "RoCE recovers by selective repeat, as packets can be reordered; its `recovery` sets that",
        );
    }
    internet.offers_ecn = ports.offer_ecn || matches!(given.ecn, Said::On(_));
    if needs.filled_classes & needs.short_queue_classes != 0 && !internet.offers_ecn {
        setup.note(
            "TCP fills the queues that it shares with DCTCP, RoCE, NDP or Ultra Ethernet, and leaves those little: it heeds marks \
             only with `ecn: true`, and has queues of its own in another `class`",
        );
    }
    let has_curve = matches!(given.ecn, Said::On(_))
        || (has_buffer && (needs.curve.is_some() || needs.short_classes != 0));
    Ok(Unfinished {
        unmarked: lacks_threshold.filter(|_| !has_curve),
        buffer: buffer.and_then(|buffer| switches.left_to_size(buffer)),
    })
}

impl Switches<'_> {
    /// A size for a buffer or a queue, without a word of PFC, asks for a lossy fabric.
    fn assumes_pfc(&self) -> bool {
        let Ports {
            have_limits,
            have_other_queues,
            follow_other_queues,
            ..
        } = self.ports;
        let is_sized =
            self.given.buffer.is_some() || have_limits || have_other_queues || follow_other_queues;
        self.needs.lossless_classes != 0 && matches!(self.given.pfc, Said::Nothing) && !is_sized
    }

    fn pfc(&self) -> Option<Pfc> {
        let (settings, classes) = match &self.given.pfc {
            Said::On(settings) => (settings, self.needs.classes),
            _ if self.assumes_pfc() => {
                self.setup.assume(
                    "switches are lossless, as RoCE needs; `defaults.switch.pfc` sets that",
                );
                (&PfcSettings::default(), self.needs.lossless_classes)
            }
            _ => return None,
        };
        let listed = settings
            .classes
            .as_ref()
            .map(|listed| listed.iter().fold(0, |bits, class| bits | 1 << class));
        Some(Pfc {
            classes: listed.unwrap_or(classes),
            alpha: settings.alpha.unwrap_or(USUAL_PFC_ALPHA),
            alpha_doubles_above: self.ports.host_rate.filter(|_| settings.alpha.is_none()),
            pause_above: settings.pause_above,
            resume_offset: settings.resume_offset.unwrap_or(USUAL_RESUME_OFFSET),
            largest_packet: self.needs.largest_packet,
            headroom: settings.headroom,
        })
    }

    fn marking(&self) -> Option<MarkingCurve> {
        match (self.given.ecn, self.needs.curve) {
            (Said::On(curve), _) => Some(curve),
            (Said::Off, _) => None,
            (Said::Nothing, Some(curve)) => {
                let MarkingCurve {
                    kmin, kmax, rate, ..
                } = curve;
                let others = if self.needs.threshold.is_some() {
                    ", and DCTCP goes by that too"
                } else {
                    ""
                };
                self.setup.assume(format!(
                    "switches mark from {kmin} to {kmax} at {rate}, as RoCE's `cc` needs{others}; `defaults.switch.ecn` sets that"
                ));
                Some(curve)
            }
            // Only a sender that was told to ask for marks then meets this curve.
            (Said::Nothing, None) => (!self.ports.offer_ecn && self.needs.threshold.is_none())
                .then(|| DcqcnPreset::default().marking()),
        }
    }

    /// Those of Ultra Ethernet, unless it shares a class with a transport that would fill them.
    fn short_queues(&self) -> Option<ShortQueues> {
        let Needs {
            short_classes,
            trimmed_classes,
            untrimmed_classes,
            ..
        } = self.needs;
        let queues = ShortQueues {
            classes: trimmed_classes,
            length: Bytes(0),
            at: self.ports.host_rate,
            trims: true,
        };
        match self.given.trim {
            _ if short_classes == 0 || trimmed_classes & untrimmed_classes != 0 => None,
            Said::On(length) => Some(ShortQueues {
                length: length.in_bytes(self.needs.short_packet),
                ..queues
            }),
            _ if queues.at.is_none() => None,
            Said::Off if self.ports.have_limits => None,
            Said::Off => Some(ShortQueues {
                trims: false,
                ..queues
            }),
            Said::Nothing => Some(queues),
        }
    }

    fn left_to_size(&self, buffer: SharedBuffer) -> Option<Unsized> {
        let sets_marks = matches!(self.given.ecn, Said::Nothing)
            && self.needs.curve.is_none()
            && !self.ports.offer_ecn;
        Some(Unsized {
            buffer,
            switches: self.ports.switches.clone(),
            packet: self.needs.short_packet,
            host_rate: self
                .ports
                .host_rate
                .filter(|_| self.needs.short_classes != 0)?,
            marks_last_hop: sets_marks
                .then_some(self.needs.marks_last_hop || self.needs.threshold.is_some()),
        })
    }

    fn trim(&self, buffer: &SharedBuffer) -> Option<Amount> {
        let name = if self.needs.short_classes == 0 {
            "NDP"
        } else {
            "Ultra Ethernet"
        };
        let (length, cause) = match self.given.trim {
            _ if buffer.short_queues.is_some() => return None,
            Said::On(length) => return Some(length),
            Said::Nothing if self.needs.trimmed_classes & self.needs.untrimmed_classes != 0 => {
                // Behind the queue of others, every packet would be trimmed. So it happens just before a drop would.
                let longest = buffer.size.0 as f64 * buffer.alpha / (1.0 + buffer.alpha);
                let kilobytes = (0.9 * longest / 1e3) as u64;
                (
                    Amount::Bytes(Bytes(1_000 * kilobytes)),
                    "shares its class with other transports",
                )
            }
            Said::Nothing if self.needs.trimming() => (USUAL_TRIM, "needs"),
            _ => return None,
        };
        self.setup.assume(format!(
            "switches trim above {length}, as {name} {cause}; `defaults.switch.trim` sets that"
        ));
        Some(length)
    }

    fn scheduling(&self) -> Scheduling {
        if self.given.scheduling.is_none() && self.usual_scheduling == Scheduling::RoundRobin {
            self.setup.assume("priority groups take turns, as in the HPCC repository; `defaults.switch.scheduling` sets that");
        }
        self.given.scheduling.unwrap_or(self.usual_scheduling)
    }

    fn share_buffers(&self, network: &mut Network) -> Result<SharedBuffer, Fault> {
        let pfc = self.pfc();
        let marking = self.marking();
        let size = self.given.buffer.unwrap_or_default();
        let mut buffer = SharedBuffer {
            size,
            alpha: self.given.alpha.unwrap_or(1.0),
            marking,
            trim: None,
            short_queues: self.short_queues(),
            unmarked_towards: [].into(),
            pfc,
            scheduling: self.scheduling(),
        };
        if self.given.buffer.is_none() {
            let scale = self
                .ports
                .host_rate
                .map_or(1, |rate| rate.as_bps() / 100_000_000_000)
                .max(1);
            let shared = Bytes(USUAL_BUFFER.0 * scale);
            let headroom = self
                .ports
                .switches
                .iter()
                .map(|&node| buffer.reserved_at(network.topology(), node))
                .max();
            buffer.size = Bytes(shared.0.saturating_add(headroom.unwrap_or_default().0));
            self.setup.assume(format!(
                "each switch shares a buffer of {:.3}; `defaults.switch.buffer` sets that",
                buffer.size
            ));
        }
        buffer.trim = self.trim(&buffer);
        let installed = buffer.install(network, &self.ports.switches);
        installed.map_err(|error| error.to_string())?;
        Ok(buffer)
    }

    fn note_unmet_needs(&self, has_buffer: bool) {
        let Self {
            given,
            needs,
            ports,
            setup,
            ..
        } = self;
        let has_switches = !ports.switches.is_empty();
        if needs.lossless_classes != 0
            && has_switches
            && matches!(given.pfc, Said::Nothing)
            && !self.assumes_pfc()
        {
            setup.note("RoCE runs on a lossy fabric, as the scenario sets its buffers or queues and has no `defaults.switch.pfc`");
        }
        if (needs.lossless_classes != 0 || needs.trimming()) && ports.has_routers {
            setup.note("some routers share no buffer, so RoCE and NDP lose packets at their full queues; see `defaults.switch`");
        }
        let has_marks = ports.offer_ecn || (has_buffer && !matches!(given.ecn, Said::Off));
        if needs.curve.is_some() && (has_switches || ports.has_routers) && !has_marks {
            setup
                .note("switches have no marking curve, which RoCE's `cc` is made for, so it slows down late");
        }
        if needs.has_packet_classes && ports.has_routers {
            setup.note("some routers share no buffer, so a `fifo` there takes no notice of the classes that the transport gives its packets; see `defaults.switch`");
        }
        if needs.trimming() && has_switches && !has_buffer {
            setup.note(
                "packets of NDP and Ultra Ethernet are dropped and not trimmed, as only queues that can share a buffer trim",
            );
        }
    }
}
