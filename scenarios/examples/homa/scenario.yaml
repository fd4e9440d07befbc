# Messages of Facebook's Hadoop cluster at 80% load. To compare with DCTCP:
#   --set traffic.rpc.type=tcp --set traffic.rpc.cc=dctcp
topology: {type: leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 8, host_link: {rate: 10Gbps}}
defaults:
  link: {rate: 100Gbps, latency: 1us}
traffic:
  rpc: {type: homa, from: host, to: host, pattern: random, load: 80%, sizes: hadoop, stop: 20ms}
expect:
  - {metric: traffic.rpc.slowdown.p99, below: 3, when: {traffic.rpc.type: homa}}
  - {metric: traffic.rpc.unfinished, equals: 0}
