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
