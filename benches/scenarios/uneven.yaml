# Two racks on two engines, one with eight times the hosts of the other.
duration: 1s
defaults:
  link: {rate: 10Gbps, latency: 100us}
nodes:
  many: {model: host, count: 64, engine: 0}
  big_rack: {model: switch, engine: 0}
  few: {model: host, count: 8, engine: 1}
  small_rack: {model: switch, engine: 1}
links:
  - {between: [many, big_rack]}
  - {between: [few, small_rack]}
  - {between: [big_rack, small_rack], latency: 1ms}
x-load: &load {type: udp, pattern: permutation, rate: 500Mbps, packet_size: 200B, arrivals: poisson}
traffic:
  big: {<<: *load, from: many, to: many}
  small: {<<: *load, from: few, to: few}
  between: {type: ping, from: few0, to: many0, every: 100us}
