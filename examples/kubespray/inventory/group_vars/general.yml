---
node_labels:
  pool: general
