# A backbone under its demands loses a link, and gets it back.
#
# `sim route backbone_failure.yaml Madrid Warsaw` shows the paths before, during and after.
# With --out, links.csv shows which links the detour overloads.
duration: 400ms

topology: {type: graphml, file: data/europe.graphml}
defaults:
  link: {rate: 10Gbps}

routing: {metric: latency, converge: 50ms}

traffic:
  # An SNDlib or TopoHub file brings its own demands, and needs no `file` here.
  load: {type: demands, file: data/europe_demands.csv, unit: 100Mbps, both_ways: true}
  probe: {type: ping, from: Madrid, to: Warsaw, every: 1ms}

events:
  - {at: 100ms, link: [Madrid, Milan], set: {up: false}}
  - {at: 250ms, link: [Madrid, Milan], set: {up: true}}

expect:
  # Pings take 23.7ms on the direct path, and longer on the detour, whose queues overflow.
  - {metric: traffic.probe.rtt_s.min, below: 24ms}
  - {metric: traffic.probe.rtt_s.max, above: 28ms}
  - {metric: drops.link_down, above: 0}
  - {metric: drops.queue_full, above: 0}
