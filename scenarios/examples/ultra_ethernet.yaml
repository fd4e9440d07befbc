# One iteration on 32 GPUs, where four of the 32 uplinks have fallen to a quarter of their rate. What does the transport change?
#   sim sweep ultra_ethernet.yaml --out transports
topology: {type: leaf_spine, leaves: 8, spines: 4, hosts_per_leaf: 4}
defaults:
  link: {rate: 400Gbps, latency: 1us}
events:
  - {at: 0, link: {between: [leaf, spine], count: 4, pick: random}, set: {rate: 100Gbps}}
traffic:
  job:
    type: training
    ranks: host
    placement: random
    layers: 2
    hidden: 512
    sequence: 1024
    data: 32
    tflops: 100
    transport: uet
expect:
  # The compute takes 0.8ms, and the gradients need 0.5ms of a host's link, partly beside it.
  - {metric: traffic.job.iteration.time_s.mean, above: 1ms, below: 2ms, when: {traffic.job.transport: uet}}
  - {metric: traffic.job.iteration.time_s.mean, above: 2.5ms, when: {traffic.job.transport: roce, events.0.link.count: 4}}
sweep:
  traffic.job.transport: [roce, uet]   # DCQCN with a path for each connection, and Ultra Ethernet, which sprays
  events.0.link.count: [0, 4]          # the fabric whole and damaged
