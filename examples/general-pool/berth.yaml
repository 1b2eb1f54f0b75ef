version: 1
admission:
  defaultNodeSelector: pool=general
  namespaces:
    kube-system:
      nodeSelector: {}  # exempt: its DaemonSets must run on every node
    ml:
      nodeSelector: pool=gpu
