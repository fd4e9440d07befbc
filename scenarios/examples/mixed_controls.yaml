# Reno, CUBIC and BBR share a link. Who wins depends on the queue:
#   --set topology.bottleneck.queue.limit="30 packets"     BBR, which takes no notice of loss
#   --set topology.bottleneck.queue.limit="2000 packets"   Reno and CUBIC, which fill it
#   --set topology.bottleneck.queue=fq_codel               nobody
duration: 60s
warmup: 10s

topology:
  type: dumbbell
  pairs: 3
  bottleneck: {rate: 50Mbps, latency: 18ms, queue: {type: fifo, limit: 300 packets}}

defaults:
  link: {rate: 1Gbps, latency: 1ms}

traffic:
  reno: {type: tcp, from: sender0, to: receiver0, cc: reno}
  cubic: {type: tcp, from: sender1, to: receiver1, cc: cubic, start: 100ms}
  bbr: {type: tcp, from: sender2, to: receiver2, cc: bbr, start: 200ms}

# A third of the link is 16Mbps.
expect:
  - {metric: traffic.bbr.goodput_bps, above: 20Mbps, when: {topology.bottleneck.queue.limit: 300 packets}}
  - {metric: traffic.bbr.goodput_bps, above: 40Mbps, when: {topology.bottleneck.queue.limit: 30 packets}}
  - {metric: traffic.bbr.goodput_bps, below: 12Mbps, when: {topology.bottleneck.queue.limit: 2000 packets}}
  - {metric: traffic.bbr.goodput_bps, above: 14Mbps, below: 19Mbps, when: {topology.bottleneck.queue: fq_codel}}
  - {metric: traffic.reno.goodput_bps, above: 13Mbps, below: 19Mbps, when: {topology.bottleneck.queue: fq_codel}}
