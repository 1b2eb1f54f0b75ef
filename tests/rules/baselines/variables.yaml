version: 1
admission:
  namespaces:
    fenced: {nodeSelector: {pool: general}}
workloads:
  - match: {name: none}
    runOnMaster: false
