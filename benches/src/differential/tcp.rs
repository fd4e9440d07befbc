//! The kinds of TCP case. Rates are low enough for Linux to run them in real time.

use super::Case;
use super::draw::{self, Draw, mean_of_scale};
use super::tcp_network::{Flow, Link, Network};

const EACH_KIND: usize = 30;
const LOSS_BASED: [&str; 2] = ["reno", "cubic"];

pub fn cases() -> impl Iterator<Item = Case> {
    let kinds = [
        ("one_way", one_way as fn(&mut Draw) -> _),
        ("two_way", two_way),
        ("mixed", mixed),
        ("parking_lot", parking_lot),
        ("own_link", own_link),
        ("short_flows", short_flows),
        ("incast", incast),
    ];
    kinds
        .into_iter()
        .flat_map(|(kind, make)| draw::cases(kind, EACH_KIND, make))
}

/// A link that is never the bottleneck.
fn access(draw: &mut Draw) -> Link {
    Link::fifo(1_000, draw.whole(200..=700), 10_000)
}

/// A bottleneck whose buffer is a quarter to twice what its round trip holds.
fn bottleneck(draw: &mut Draw) -> Link {
    let mbps = draw.scale(5, 40);
    let latency_us = draw.scale(4_000, 40_000);
    let round_trip_packets = mbps * 2 * latency_us / 12_000;
    Link::fifo(
        mbps,
        latency_us,
        (round_trip_packets * draw.scale(25, 200) / 100).max(8),
    )
}

fn describe(link: Link) -> String {
    let latency_ms = link.latency_us as f64 / 1e3;
    format!(
        "{} Mbit/s, {latency_ms:.2} ms, {} of {} packets",
        link.mbps, link.queue, link.limit_packets
    )
}

/// Switches in a row, for endless flows.
fn chain(links: &[Link]) -> Network {
    let mut network = Network::lasting(30_000, 6_000);
    network.node("switch");
    for &link in links {
        let next = network.node("switch");
        network.link(next - 1, next, link);
    }
    network
}

/// Endless flows between two switches, each with hosts of its own.
struct Group {
    count: u64,
    cc: &'static str,
    switches: [usize; 2],
    is_first: bool,
}

impl Group {
    fn add_to(&self, network: &mut Network, draw: &mut Draw) {
        for _ in 0..self.count {
            let [from, to] = self
                .switches
                .map(|switch| network.host_at(switch, access(draw)));
            let start_us = draw.whole(0..=1_000_000);
            network.flows.push(Flow {
                from,
                to,
                cc: self.cc,
                bytes: 0,
                start_us,
                is_in_first_group: self.is_first,
            });
        }
    }
}

fn one_way(draw: &mut Draw) -> (String, Network) {
    let mut link = bottleneck(draw);
    let mut cc = draw.one_of(&["reno", "cubic", "bbr"]);
    match draw.whole(0..=3) {
        0 => {
            link = Link {
                queue: "codel",
                limit_packets: 1_000,
                ..link
            }
        }
        1 => link.loss_ppm = draw.scale(200, 10_000),
        2 => {
            cc = "dctcp";
            link = Link {
                mark_packets: link.limit_packets,
                limit_packets: 1_000,
                ..link
            };
        }
        _ => {}
    }
    let mut network = chain(&[link]);
    let count = draw.scale(1, 12);
    Group {
        count,
        cc,
        switches: [0, 1],
        is_first: true,
    }
    .add_to(&mut network, draw);
    (
        format!(
            "{count} {cc}; {}, {}% loss",
            describe(link),
            link.loss_ppm as f64 / 1e4
        ),
        network,
    )
}

fn two_way(draw: &mut Draw) -> (String, Network) {
    let link = bottleneck(draw);
    let mut network = chain(&[link]);
    let cc = draw.one_of(&LOSS_BASED);
    let [out, back] = [draw.whole(1..=4), draw.whole(1..=4)];
    Group {
        count: out,
        cc,
        switches: [0, 1],
        is_first: true,
    }
    .add_to(&mut network, draw);
    Group {
        count: back,
        cc,
        switches: [1, 0],
        is_first: false,
    }
    .add_to(&mut network, draw);
    (
        format!("{out} and {back} {cc}; {}", describe(link)),
        network,
    )
}

fn mixed(draw: &mut Draw) -> (String, Network) {
    let link = bottleneck(draw);
    let mut network = chain(&[link]);
    let (first, second) = draw.one_of(&[("cubic", "reno"), ("bbr", "cubic"), ("bbr", "reno")]);
    let counts = [draw.whole(1..=3), draw.whole(1..=3)];
    Group {
        count: counts[0],
        cc: first,
        switches: [0, 1],
        is_first: true,
    }
    .add_to(&mut network, draw);
    Group {
        count: counts[1],
        cc: second,
        switches: [0, 1],
        is_first: false,
    }
    .add_to(&mut network, draw);
    (
        format!(
            "{} {first} and {} {second}; {}",
            counts[0],
            counts[1],
            describe(link)
        ),
        network,
    )
}

fn parking_lot(draw: &mut Draw) -> (String, Network) {
    let hops = draw.whole(2..=4) as usize;
    let link = bottleneck(draw);
    let link = Link {
        mbps: link.mbps.min(20),
        latency_us: link.latency_us / 2,
        ..link
    };
    let mut network = chain(&vec![link; hops]);
    let cc = draw.one_of(&LOSS_BASED);
    Group {
        count: draw.whole(1..=2),
        cc,
        switches: [0, hops],
        is_first: true,
    }
    .add_to(&mut network, draw);
    for hop in 0..hops {
        Group {
            count: draw.whole(1..=2),
            cc,
            switches: [hop, hop + 1],
            is_first: false,
        }
        .add_to(&mut network, draw);
    }
    (
        format!(
            "{} {cc} over {hops} links of {}",
            network.flows.len(),
            describe(link)
        ),
        network,
    )
}

fn own_link(draw: &mut Draw) -> (String, Network) {
    let link = Link {
        limit_packets: draw.scale(20, 1_000),
        ..bottleneck(draw)
    };
    let mut network = chain(&[]);
    let from = network.host_at(0, link);
    let cc = draw.one_of(&["reno", "cubic", "bbr"]);
    let count = draw.scale(1, 8);
    for index in 0..count {
        let to = network.host_at(0, access(draw));
        let start_us = draw.whole(0..=1_000_000);
        network.flows.push(Flow {
            from,
            to,
            cc,
            bytes: 0,
            start_us,
            is_in_first_group: index == 0,
        });
    }
    (
        format!("{count} {cc} from one host; {}", describe(link)),
        network,
    )
}

fn short_flows(draw: &mut Draw) -> (String, Network) {
    const SIZES: (u64, u64) = (2_000, 300_000);
    let link = Link {
        mbps: draw.scale(10, 50),
        ..bottleneck(draw)
    };
    let link = Link {
        limit_packets: link.limit_packets.max(20),
        ..link
    };
    let mut network = chain(&[link]);
    let cc = draw.one_of(&LOSS_BASED);
    let load = draw.whole(20..=70);
    let hosts = [0, 1].map(|switch| [(); 4].map(|()| network.host_at(switch, access(draw))));
    let gap_us = mean_of_scale(SIZES.0, SIZES.1) * 8.0 / (link.mbps as f64 * load as f64 / 100.0);
    let mut start_us = 0;
    while start_us < 20_000_000 {
        let [from, to] = hosts.map(|side| draw.one_of(&side));
        let bytes = draw.scale(SIZES.0, SIZES.1);
        network.flows.push(Flow {
            from,
            to,
            cc,
            bytes,
            start_us,
            is_in_first_group: true,
        });
        start_us += draw.exponential(gap_us) as u64;
    }
    network.warmup_ms = 0;
    network.duration_ms = 120_000;
    (
        format!(
            "{} {cc} at {load}% load; {}",
            network.flows.len(),
            describe(link)
        ),
        network,
    )
}

/// Ten bursts, because whether one burst has a timeout is a matter of chance.
fn incast(draw: &mut Draw) -> (String, Network) {
    let cc = draw.one_of(&["reno", "cubic", "dctcp"]);
    let mut link = Link::fifo(
        draw.scale(100, 300),
        draw.scale(100, 500),
        draw.scale(32, 512),
    );
    link.mark_packets = if cc == "dctcp" { 20 } else { 0 };
    let mut network = chain(&[]);
    let to = network.host_at(0, link);
    let uplink = Link {
        limit_packets: 10_000,
        mark_packets: 0,
        ..link
    };
    let senders = Vec::from_iter((0..draw.scale(4, 32)).map(|_| network.host_at(0, uplink)));
    let bytes = draw.scale(16, 256) * 1_000;
    for burst in 0..10 {
        for &from in &senders {
            let start_us = burst * 2_000_000 + draw.uniform(0.0, 1_000.0) as u64;
            network.flows.push(Flow {
                from,
                to,
                cc,
                bytes,
                start_us,
                is_in_first_group: true,
            });
        }
    }
    network.warmup_ms = 0;
    network.duration_ms = 120_000;
    (
        format!(
            "{} {cc} of {} kB; {}",
            senders.len(),
            bytes / 1_000,
            describe(link)
        ),
        network,
    )
}
