# A 128-host fat tree under DCTCP: every host sends to one other, and then all send to one.
#
# For 1,024 hosts: sim run fat_tree.yaml --set topology.k=16
topology: {type: fat_tree, k: 8}

defaults:
  link:
    rate: 100Gbps
    latency: 1us
    queue: {type: fifo, limit: 1000 packets, ecn: 65 packets}

# A key that starts with x- is ignored, so it can hold an anchor.
x-dctcp: &dctcp {type: tcp, cc: dctcp, min_rto: 5ms}

# Without a duration, the run ends when the last flow does.
traffic:
  shuffle: {<<: *dctcp, from: host, to: host, pattern: permutation, size: 1MB}
  incast: {<<: *dctcp, from: host, to: host0, size: 20kB, start: 100us}

expect:
  - {metric: traffic.shuffle.unfinished, equals: 0}
  # The receiver's link needs 209us for the incast's packets, and the queue before it holds them all.
  - {metric: traffic.incast.fct_s.max, above: 209us, below: 400us, when: {topology.k: 8}}
  - {metric: packets.dropped, equals: 0, when: {topology.k: 8}}
