# A download through a slow link, and pings that show the queue that it builds there.
nodes:
  laptop: {model: host}
  router: {model: switch}
  server: {model: host}
links:
  - {between: [laptop, router], rate: 20Mbps, latency: 10ms, queue: {type: fifo, limit: 100 packets}}
  - {between: [router, server], rate: 1Gbps, latency: 1ms}
traffic:
  download: {type: tcp, from: server, to: laptop, size: 10MB}
  probe: {type: ping, from: laptop, to: server, every: 100ms, count: 40}
expect:
  # The empty path takes 22ms, and a full queue 60ms more.
  - {metric: traffic.probe.rtt_s.max, above: 70ms, below: 83ms, when: {links.0.queue.limit: 100 packets}}
  - {metric: traffic.probe.rtt_s.max, below: 25ms, when: {links.0.queue: fq_codel}}
