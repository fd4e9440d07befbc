# Web-search flows at 30% load, with incasts on top, on a lossless fabric of 64 hosts.
# Compare the short flows' slowdowns under each congestion control:
#   sim sweep fabric_controls.yaml --out controls
# The arrivals do not depend on the choice.
topology: {type: leaf_spine, leaves: 4, spines: 4, hosts_per_leaf: 16, host_link: {rate: 25Gbps}}
defaults:
  link: {rate: 100Gbps, latency: 1us}
  switch: {buffer: 8MB, pfc: true}
traffic:
  search: {type: roce, cc: hpcc, from: host, to: host, pattern: random, load: 30%, sizes: web_search, stop: 5ms}
  bursts: {type: incast, from: host, to: host, fan_in: 30, size: 100kB, every: 1ms, stop: 5ms, transport: {cc: hpcc}}
expect:
  - {metric: packets.dropped, equals: 0}
  # HPCC keeps queues short, so short flows hardly wait.
  - {metric: traffic.search.slowdown_by_size.30000.slowdown.p50, below: 1.5, when: {traffic.search.cc: hpcc}}
  - {metric: links.max_queue_packets, below: 1500, when: {traffic.search.cc: hpcc, traffic.bursts.transport.cc: hpcc}}
  - {metric: links.max_queue_packets, above: 2000, when: {traffic.search.cc: dcqcn, traffic.bursts.transport.cc: dcqcn}}
sweep:
  traffic.search.cc, traffic.bursts.transport.cc: [none, dcqcn, hpcc]
  seed: [1, 2, 3]
