# One flow over a 20Mbps bottleneck with a long queue. Compare with --set traffic.bulk.cc=cubic
duration: 30s
warmup: 10s
topology: {type: dumbbell, pairs: 1, bottleneck: {rate: 20Mbps, latency: 18ms, queue: {limit: 400 packets}}}
defaults:
  link: {rate: 1Gbps, latency: 1ms}
traffic:
  bulk: {type: tcp, from: sender, to: receiver, cc: {type: short_queue, packets: 10}}
expect:
  # The empty path takes 40ms, ten packets add 6ms, and CUBIC fills the queue.
  - {metric: traffic.bulk.rtt_s.mean, above: 44ms, below: 48ms, when: {traffic.bulk.cc.packets: 10}}
  - {metric: traffic.bulk.rtt_s.mean, above: 200ms, when: {traffic.bulk.cc: cubic}}
