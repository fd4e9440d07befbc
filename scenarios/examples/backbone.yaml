# Round trips between all the cities of a backbone, read from GraphML.
#
# Any file of the Internet Topology Zoo works too: --set topology.file=/path/to/Geant2012.graphml
topology: {type: graphml, file: data/europe.graphml, keep: largest_component}

# For links whose rate the file lacks, or whose ends have no coordinates.
defaults:
  link: {rate: 10Gbps, latency: 5ms}

routing: {metric: latency}

traffic:
  probe: {type: ping, from: all, to: all, pattern: all_to_all, count: 1, stagger: 1ms}

expect:
  - {metric: traffic.probe.loss, equals: 0}
  # Madrid to Warsaw is the longest way, at 5us for each kilometre.
  - {metric: traffic.probe.rtt_s.max, above: 23ms, below: 24ms, when: {topology.file: data/europe.graphml, routing.metric: latency}}
