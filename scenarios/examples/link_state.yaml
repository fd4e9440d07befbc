# Routers find their routes by a link-state protocol, while a link fails without a sign and TCP goes on.
#
# `--log` shows who notices when. With `--set routing.carrier=true` the two ends hear of the failure at once.
duration: 3s

topology: {type: graphml, file: data/europe.graphml}
defaults:
  link: {rate: 100Mbps}

routing: {type: link_state, metric: latency, hello: 100ms, carrier: false}

traffic:
  bulk: {type: tcp, from: Madrid, to: Warsaw, size: 10MB}
  probe: {type: ping, from: Madrid, to: Warsaw, every: 10ms}

events:
  - {at: 500ms, link: [Madrid, Milan], set: {up: false}}

expect:
  # The last hello came up to 100ms before the failure. Then come 400ms of silence, flooding, and 50ms of delay.
  - {metric: metrics.link_state_spf_at_s.min, above: 850ms}
  - {metric: metrics.link_state_spf_at_s.max, below: 1s}
  - {metric: traffic.bulk.completed, equals: 1}
