# A thousand nodes gossip through a lossy cloud, while one of them is down for a time.
duration: 2s

topology: {type: cloud, latency: {min: 10ms, mean: 25ms}, loss: 1%}

nodes:
  peer: {model: gossip, count: 1000, params: {fanout: 4}}

events:
  - {at: 50ms, node: peer7, set: {up: false}}
  - {at: 500ms, node: peer7, set: {up: true}}

expect:
  # With a fanout of 4, a rumour misses about 2% of the nodes.
  - {metric: metrics.heard_after_s.count, above: 950, when: {nodes.peer.count: 1000, nodes.peer.params.fanout: 4}}
