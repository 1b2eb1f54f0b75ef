# A small shop's cluster, cut down to what placement needs. `berth snapshot` saves yours.
---
apiVersion: v1
kind: Node
metadata:
  name: cp-1
  labels:
    kubernetes.io/hostname: cp-1
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    node-role.kubernetes.io/control-plane: ""
spec:
  taints:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
status:
  allocatable: {cpu: "2", memory: 8Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
  labels:
    kubernetes.io/hostname: general-1
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    pool: general
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: general-2
  labels:
    kubernetes.io/hostname: general-2
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    pool: general
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: general-3
  labels:
    kubernetes.io/hostname: general-3
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    pool: general
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: db-1
  labels:
    kubernetes.io/hostname: db-1
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    pool: db
spec:
  taints:
    - {key: dedicated, value: db, effect: NoSchedule}
status:
  allocatable: {cpu: "16", memory: 128Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: db-2
  labels:
    kubernetes.io/hostname: db-2
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    pool: db
spec:
  taints:
    - {key: dedicated, value: db, effect: NoSchedule}
status:
  allocatable: {cpu: "16", memory: 128Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    kubernetes.io/hostname: gpu-1
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    pool: gpu
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "2"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-1
  labels:
    kubernetes.io/hostname: spot-1
    kubernetes.io/os: linux
    kubernetes.io/arch: arm64
    pool: spot
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-2
  labels:
    kubernetes.io/hostname: spot-2
    kubernetes.io/os: linux
    kubernetes.io/arch: arm64
    pool: spot
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
