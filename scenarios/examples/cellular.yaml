# A download over a cellular link, whose capacity follows a Mahimahi trace and whose losses come in bursts.
#
# Compare the round trips with --set traffic.download.cc=bbr, or with --set links.radio.queue=codel
duration: 30s

nodes:
  server: {model: host}
  tower: {model: switch}
  phone: {model: host}

links:
  - {between: [server, tower], rate: 1Gbps, latency: 10ms}
  - name: radio
    between: [tower, phone]
    latency: 15ms
    queue: {type: fifo, limit: 300 packets}
    forward: {trace: data/fading.trace, loss: {enter: 0.03%, leave: 30%}}
    reverse: {rate: 2Mbps}

traffic:
  download: {type: tcp, from: server, to: phone, cc: cubic}
  call: {type: on_off, from: server, to: phone, rate: 64kbps, packet_size: 160B, on: 1s, off: 1.5s}

# The empty path takes 50ms. CUBIC fills the tower's queue, BBR uses a part of it, and CoDel keeps it short.
expect:
  - {metric: traffic.download.rtt_s.max, above: 400ms, when: {traffic.download.cc: cubic, links.radio.queue.limit: 300 packets}}
  - {metric: traffic.download.rtt_s.mean, below: 250ms, when: {traffic.download.cc: bbr}}
  - {metric: traffic.download.rtt_s.mean, below: 110ms, when: {links.radio.queue: codel}}
