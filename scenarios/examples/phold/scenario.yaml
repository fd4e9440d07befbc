# Each event is followed by another after 1us plus an exponential 1us; a quarter go to a random node.
duration: 8ms
topology: {type: cloud, latency: {min: 1us, mean: 2us}}
nodes:
  process: {model: phold, count: 1024, params: {remote: 25%, hold: 1us}}
expect:
  # Each process has an event every 2us on average.
  - {metric: metrics.events, above: 4050000, below: 4140000, when: {duration: 8ms, nodes.process.count: 1024}}
