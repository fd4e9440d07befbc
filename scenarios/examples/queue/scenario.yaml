# A stream at twice the rate of its link. Compare with --set links.0.queue.type=fifo
duration: 10s
warmup: 1s
nodes:
  camera: {model: host}
  screen: {model: host}
links:
  - {between: [camera, screen], rate: 8Mbps, latency: 1ms, queue: {type: drop_front, limit: 100 packets}}
traffic:
  video: {type: udp, from: camera, to: screen, rate: 16Mbps, packet_size: 1000B}
expect:
  # Half is lost either way. Dropping at the front halves the wait of the rest.
  - {metric: traffic.video.latency_s.mean, equals: 52ms, when: {links.0.queue.type: drop_front}}
  - {metric: traffic.video.latency_s.mean, equals: 102ms, when: {links.0.queue.type: fifo}}
