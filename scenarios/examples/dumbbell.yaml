# Four endless TCP flows share a 20Mbps bottleneck.
#
# Try another congestion control, or a shorter queue:
#   sim run dumbbell.yaml --set traffic.bulk.cc=reno --set links.neck.queue.limit="16 packets"
duration: 30s
warmup: 5s                             # statistics leave out the flows' start

defaults:
  link: {rate: 1Gbps, latency: 1ms}

nodes:
  sender: {model: host, count: 4}      # sender0 to sender3; `sender` means all four
  receiver: {model: host, count: 4}
  left: {model: switch}
  right: {model: switch}

links:
  - {between: [sender, left]}          # one link for each member of the group
  - {between: [receiver, right]}
  - name: neck
    between: [left, right]
    rate: 20Mbps
    latency: 18ms
    queue: {type: fifo, limit: 100 packets}

traffic:
  bulk: {type: tcp, from: sender, to: receiver, stagger: 100ms}
  probe: {type: ping, from: sender0, to: receiver0, every: 100ms}

expect:
  # Headers take 2.7% of the link.
  - {metric: traffic.bulk.goodput_bps, above: 19.3Mbps, when: {links.neck.rate: 20Mbps, links.neck.queue.limit: 100 packets}}
  - {metric: traffic.bulk.jain, above: 0.8, when: {links.neck.queue.limit: 100 packets}}
  - {metric: traffic.probe.rtt_s.max, below: 51ms, when: {links.neck.queue.limit: 16 packets}}
