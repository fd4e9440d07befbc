# Endless TCP flows over one bottleneck, with a 40ms round trip.
duration: 60s
warmup: 20s
topology:
  type: dumbbell
  pairs: 1
  bottleneck: {rate: 20Mbps, latency: 18ms, queue: {type: fifo, limit: 100 packets}}
defaults:
  link: {rate: 1Gbps, latency: 1ms, queue: {type: fifo, limit: 100000 packets}}
traffic:
  bulk: {type: tcp, from: sender, to: receiver, cc: reno, stagger: 100ms}
