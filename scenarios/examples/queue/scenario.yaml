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
