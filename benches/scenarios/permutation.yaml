# The headline workload: each host of a 100G fat tree sends 2MB to one other, under DCTCP.
topology: {type: fat_tree, k: 16}
defaults:
  link:
    rate: 100Gbps
    latency: 1us
    queue: {type: fifo, limit: 1000 packets, ecn: 65 packets}
traffic:
  shuffle:
    type: tcp
    from: host
    to: host
    pattern: permutation
    size: 2MB
    cc: dctcp
    ack_every: 1
    min_rto: 5ms
