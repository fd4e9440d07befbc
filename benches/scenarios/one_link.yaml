# Two hosts and one link, for experiments that set the rest.
nodes:
  a: {model: host}
  b: {model: host}
links:
  - {name: wire, between: [a, b], rate: 100Mbps, latency: 1ms, queue: {type: fifo, limit: 10000 packets}}
traffic:
  flow: {type: tcp, from: a, to: b, cc: reno}
