# The bufferbloat lab: a download fills the home router's queue, and everything else waits behind it.
#
# Watch the pings and the page loads as the queue changes:
#   --set links.uplink.queue.limit="20 packets"
#   --set links.uplink.queue=codel
#   --set links.uplink.queue=fq_codel
duration: 60s

nodes:
  server: {model: host}
  router: {model: switch}
  laptop: {model: host}

links:
  - {between: [server, router], rate: 1Gbps, latency: 1ms}
  - {name: uplink, between: [router, laptop], rate: 10Mbps, latency: 1ms, queue: {type: fifo, limit: 100 packets}}

traffic:
  download: {type: tcp, from: server, to: laptop, cc: reno}
  ping: {type: ping, from: server, to: laptop, every: 100ms}
  web: {type: request_response, from: laptop, to: server, request: 400B, response: 20kB, think: 2s, start: 5s}

# The empty path takes 4ms, and each packet in the queue adds 1.2ms.
expect:
  - {metric: traffic.download.goodput_bps, above: 9Mbps, when: {links.uplink.rate: 10Mbps}}
  - {metric: traffic.ping.rtt_s.mean, above: 80ms, when: {links.uplink.queue.limit: 100 packets}}
  - {metric: traffic.web.latency_s.mean, above: 200ms, when: {links.uplink.queue.limit: 100 packets}}
  - {metric: traffic.ping.rtt_s.max, below: 30ms, when: {links.uplink.queue.limit: 20 packets}}
  - {metric: traffic.ping.rtt_s.mean, below: 16ms, when: {links.uplink.queue: codel}}
  - {metric: traffic.ping.rtt_s.mean, below: 6ms, when: {links.uplink.queue: fq_codel}}
