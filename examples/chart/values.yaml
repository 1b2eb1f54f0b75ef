image: registry.k8s.io/pause:3.10

controller:
  runOnMaster: false
  runOnControlPlane: false
  nodeSelector: {}
  tolerations:
    - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}

agent:
  enabled: true
  nodeSelector: {}
