# Five Raft servers with drifting clocks, through crashes and partitions.
duration: 14s

topology: {type: cloud, latency: {min: 2ms, mean: 8ms}, loss: 2%}

nodes:
  server: {model: raft, count: 5, drift_ppm: [-200, 200], params: {timeout: [150ms, 300ms]}}

events:
  - {at: 1s, node: [server0, server1], set: {up: false}}
  - {at: 2s, node: [server0, server1], set: {up: true}}
  - {at: 3s, partition: [[server0, server1], [server2, server3, server4]]}
  - {at: 4s, heal: true}
  - {at: 5s, partition: [[server3, server4]], one_way: true}   # they hear the others, and are not heard
  - {at: 6s, heal: true}
  - {at: 7s, node: server, set: {up: false}}                   # a power cut
  - {at: 7.1s, node: server, set: {up: true}}
  - {at: 7.3s, node: [server1, server2], set: {up: false}}     # in the middle of an election
  - {at: 7.31s, node: [server1, server2], set: {up: true}}
  - {at: 9s, partition: [server0, server1, [server2, server3, server4]]}
  - {at: 10s, heal: true}

expect:
  # One at the start and one after the power cut, at the least. The program checks that no term has two.
  - {metric: metrics.leaders, at_least: 2, when: {duration: 14s}}
