---
node_labels:
  pool: gpu
node_taints:
  - "dedicated=gpu:NoSchedule"
