# The multi-bottleneck experiment of the DCTCP paper, with the settings of ns-3's dctcp-example.
duration: 5s
warmup: 4s
defaults:
  link:
    rate: 1Gbps
    latency: 10us
    queue: &marking {type: red, limit: 2666 packets, min: 20 packets, max: 60 packets, probability: 2%, weight: 100%, ecn: true}
nodes:
  s1_: {model: host, count: 10}
  s2_: {model: host, count: 20}
  s3_: {model: host, count: 10}
  r1: {model: host}
  r2_: {model: host, count: 20}
  t1: {model: switch}
  t2: {model: switch}
links:
  - {between: [[s1_, s2_], t1]}
  - {between: [[s3_, r1, r2_], t2]}
  - {between: [t1, t2], rate: 10Gbps, queue: {<<: *marking, min: 50 packets, max: 150 packets}}
x-flows: &flows {type: tcp, cc: dctcp, mss: 1448B}
traffic:
  s1: {<<: *flows, from: s1_, to: r1, stagger: 100ms}
  s2: {<<: *flows, from: s2_, to: r2_, stagger: 50ms}
  s3: {<<: *flows, from: s3_, to: r1, stagger: 100ms}
