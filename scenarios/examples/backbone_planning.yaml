# Which failure of one link overloads which other, and how much longer do the detours get?
#   sim sweep backbone_planning.yaml --out failures
fidelity: flow
duration: 1s
topology: {type: graphml, file: data/europe.graphml}
defaults:
  link: {rate: 10Gbps}
routing: {metric: latency, converge: 0}
traffic:
  load: {type: demands, gravity: degree, total: 70Gbps}
events:
  - {at: 0, link: [Madrid, Milan], set: {up: false}}
expect: [{metric: traffic.load.stretch.max, above: 1}]
sweep:
  events.0.link: {each: link}
