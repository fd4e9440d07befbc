# A ring all-reduce whose every step crosses the spines, where one uplink has fallen to a quarter of its rate.
# Under ECMP the flows that hash to it hold the whole ring back. Compare the ways to spread packets:
#   sim sweep all_reduce.yaml --out balancing
seed: 1
topology: {type: leaf_spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
defaults:
  link: {rate: 100Gbps, latency: 1us}
  switch: {buffer: 16MB, pfc: true}
routing: {balance: flow}
events:
  - {at: 0, link: [leaf0, spine0], set: {rate: 25Gbps}}
traffic:
  gradients:
    type: all_reduce
    ranks: [host0, host4, host1, host5, host2, host6, host3, host7]
    size: 8MB
    repeats: 2
    compute: 200us
    transport: {type: roce, cc: none, mss: 4000B}
expect:
  # Healthy links would need 1.1ms. Spraying sends about a quarter over the slow one, which takes 4.5ms.
  - {metric: traffic.gradients.collective.time_s.mean, above: 4.2ms, below: 5ms, when: {routing.balance: packet}}
  - {metric: traffic.gradients.collective.time_s.mean, above: 8ms, when: {routing.balance: flow, seed: 1}}
  - {metric: packets.dropped, equals: 0}
sweep:
  routing.balance: [flow, flowlet, packet, queue]
  seed: {from: 1, to: 5}
