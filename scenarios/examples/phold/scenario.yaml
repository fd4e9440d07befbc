# Each event is followed by another after 1us plus an exponential 1us; a quarter go to a random node.
duration: 8ms
topology: {type: cloud, latency: {min: 1us, mean: 2us}}
nodes:
  process: {model: phold, count: 1024, params: {remote: 25%, hold: 1us}}
