# One iteration on 32 GPUs: one layer of Llama 3 8B, with its vocabulary cut down. What does the fabric cost it?
#   sim sweep training.yaml --out fabrics
topology: {type: rails, servers: 8, gpus_per_server: 4, servers_per_leaf: 2, spines: 2, nvlink: {rate: 3600Gbps}}
defaults:
  link: {rate: 400Gbps, latency: 1us}
events:
  - {at: 0, link: [leaf0, spine0], set: {rate: 400Gbps}}
traffic:
  job:
    type: training
    ranks: host
    placement: random
    model: llama3_8b
    layers: 1
    vocabulary: 4096
    tensor: 4
    data: 8
    tflops: 400
    transport: {type: roce, mss: 9000B}
expect: [{metric: packets.dropped, equals: 0}]
sweep:
  topology.spines: [2, 1]                 # as many uplinks as hosts at each leaf, and half as many
  routing.balance: [flow, packet]         # ECMP and spraying
  events.0.set.rate: [400Gbps, 100Gbps]   # a healthy uplink and a degraded one
