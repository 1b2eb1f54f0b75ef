apiVersion: v1
kind: Node
metadata:
  name: general
  labels: {kubernetes.io/hostname: general, kubernetes.io/os: linux, pool: general}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: windows
  labels: {kubernetes.io/hostname: windows, kubernetes.io/os: windows, pool: windows}
