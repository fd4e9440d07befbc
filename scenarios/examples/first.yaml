# Two hosts and one link: a download, and pings that show the queue that it builds.
nodes:
  laptop: {model: host}
  server: {model: host}
links:
  - {between: [laptop, server], rate: 50Mbps, latency: 10ms, queue: {type: fifo, limit: 100 packets}}
traffic:
  download: {type: tcp, from: server, to: laptop, size: 10MB}
  probe: {type: ping, from: laptop, to: server, every: 100ms, count: 20}
