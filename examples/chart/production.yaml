controller:
  runOnMaster: true
nodeSelector:
  pool: storage
