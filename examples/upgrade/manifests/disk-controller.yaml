apiVersion: apps/v1
kind: Deployment
metadata: {name: disk-controller, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: disk-controller}
  template:
    metadata:
      labels: {app: disk-controller}
    spec:
      nodeSelector:
        node-role.kubernetes.io/master: ""
      tolerations:
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      containers:
        - {name: controller, image: registry.example.com/disk-controller:1.0}
