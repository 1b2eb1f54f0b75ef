---
# Kubespray has no variable for this exemption.
version: 1
admission:
  namespaces:
    kube-system: {nodeSelector: {}}
