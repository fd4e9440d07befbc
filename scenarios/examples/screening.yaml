# One iteration of a 175-billion-weight model on 1,024 GPUs, at flow level. How many spines does it need?
#   sim sweep screening.yaml --out spines
fidelity: flow
topology: {type: rails, servers: 128, gpus_per_server: 8, servers_per_leaf: 16, spines: 16, nvlink: {rate: 3600Gbps}}
defaults:
  link: {rate: 400Gbps, latency: 1us}
traffic:
  job:
    type: training
    ranks: host
    placement: random   # as on a shared cluster; in order, two spines would do
    tensor: 8
    pipeline: 4
    data: 32
    layers: 24
    hidden: 24576
    sequence: 2048
    micro_batches: 2
    forward: 10ms
expect: [{metric: traffic.job.iteration.time_s.mean, above: 900ms}]   # five passes through a stage of 180ms each
sweep:
  topology.spines: [2, 4, 8, 16]
  routing.balance: [flow, packet]
