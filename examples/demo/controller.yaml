apiVersion: apps/v1
kind: Deployment
metadata:
  name: disk-controller
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app: disk-controller
  template:
    metadata:
      labels:
        app: disk-controller
    spec:
      nodeSelector:
        kubernetes.io/os: linux
        node-role.kubernetes.io/master: ""
      tolerations:
        - key: node-role.kubernetes.io/master
          operator: Exists
          effect: NoSchedule
      containers:
        - name: controller
          image: registry.example.com/disk-controller:1.19
