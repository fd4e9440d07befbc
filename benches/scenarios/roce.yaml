# htsim's RoCE run: 4,000-byte packets at line rate, each acknowledged, and its thresholds for PFC of 15 and 12 packets.
topology: {type: fat_tree, k: 16}
defaults:
  link: {rate: 100Gbps, latency: 1us}
  switch: {buffer: 64MB, ecn: false, pfc: {pause_above: 60kB, resume_offset: 12kB}}
traffic:
  shuffle: {type: roce, from: host, to: host, pattern: permutation, cc: none, size: 2MB, mss: 4000B}
