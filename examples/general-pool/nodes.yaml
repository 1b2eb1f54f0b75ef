# What `kubectl get nodes -o yaml` gives, cut to what matters here.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: cp-1
      labels:
        kubernetes.io/hostname: cp-1
        kubernetes.io/os: linux
        node-role.kubernetes.io/control-plane: ""
    spec:
      taints:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
    status:
      nodeInfo: {kubeletVersion: v1.34.3}
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-1
      labels:
        kubernetes.io/hostname: general-1
        kubernetes.io/os: linux
        pool: general
    status:
      nodeInfo: {kubeletVersion: v1.34.3}
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-2
      labels:
        kubernetes.io/hostname: general-2
        kubernetes.io/os: linux
        pool: general
    status:
      nodeInfo: {kubeletVersion: v1.34.3}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels:
        kubernetes.io/hostname: gpu-1
        kubernetes.io/os: linux
        pool: gpu
    status:
      nodeInfo: {kubeletVersion: v1.34.3}
