# One spine's link to the far leaf has a quarter of its rate, which the sending leaf cannot see. For ECMP:
#   --set topology.models={}
topology:
  type: leaf_spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 8
  host_link: {rate: 10Gbps}
  models: {leaf: {model: conga}, spine: {model: conga}}
defaults:
  link: {rate: 40Gbps, latency: 1us}
events:
  - {at: 0s, link: [spine1, leaf1], set: {rate: 10Gbps}}
traffic:
  # 32Gbps in all. ECMP sends half of that over the 10Gbps link.
  search:
    type: tcp
    cc: dctcp
    from: [host0, host1, host2, host3, host4, host5, host6, host7]
    to: [host8, host9, host10, host11, host12, host13, host14, host15]
    pattern: random
    load: 40%
    sizes: web_search
    stop: 200ms
expect:
  # Under ECMP it is three to six times as long.
  - {metric: traffic.search.fct_s.mean, below: 4.5ms, when: {topology.models.leaf.model: conga}}
  - {metric: traffic.search.unfinished, equals: 0}
