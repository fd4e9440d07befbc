# Every host of a leaf-spine fabric fetches values from one server, which hangs off a spine.
duration: 200ms
topology:
  type: leaf_spine
  leaves: 4
  spines: 2
  hosts_per_leaf: 4
  models:
    host: {model: client, params: {server: store, every: 1ms}}
defaults:
  link: {rate: 10Gbps, latency: 10us}
nodes:
  store: {model: server, params: {value: 20kB}}
links:
  - {between: [store, spine0]}
expect:
  # A request and its answer cross three links each, and the value takes 16us more.
  - {metric: metrics.answered_after_s.p50, above: 76us, below: 90us, when: {nodes.store.params.value: 20kB}}
