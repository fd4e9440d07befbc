//! Small messages cost no allocation. This is a program of its own, as it counts all that the process allocates.

use paceline::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<std::alloc::System> = &INSTRUMENTED_SYSTEM;

#[params]
struct Bouncer {}

impl Node for Bouncer {
    type Message = [u64; 4];

    fn on_start(&mut self, cx: &mut Context<Self>) {
        cx.broadcast([0; 4], Bytes(100));
    }

    fn on_message(&mut self, message: [u64; 4], cx: &mut Context<Self>) {
        cx.count("bounces", 1);
        cx.set_timer(Timer(0), Time::from_secs(1));
        cx.send_to(cx.sender(), message, Bytes(100));
    }
}

#[test]
fn allocations_do_not_grow_with_the_packets() {
    let scenarios = [
        "topology: {type: cloud, latency: 1us}\nnodes: {n: {model: bouncer, count: 8}}",
        "topology: {type: ring, count: 30, models: {all: {model: bouncer}}}",
        "topology: {type: fat_tree, k: 4}\ntraffic: {t: {type: tcp, from: all, to: all, pattern: permutation, cc: dctcp}}",
    ];
    for text in scenarios {
        let text = format!(
            "{text}\nduration: 10ms\ndefaults: {{link: {{rate: 40Gbps, latency: 1us, queue: {{ecn: 20 packets}}}}}}"
        );
        let experiment = Scenario::parse(&text)
            .unwrap()
            .build(&Registry::new().node::<Bouncer>("bouncer"))
            .unwrap();
        let region = Region::new(ALLOCATOR);
        let hops = experiment.on_engines(2).run().unwrap().summary.packets.hops;
        let allocations = region.change().allocations;
        assert!(
            hops > 500_000 && allocations < 5_000,
            "{allocations} allocations for {hops} hops"
        );
    }
}
