apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-agent, namespace: platform}
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      tolerations:
        - operator: Exists
      containers:
        - name: log-agent
          image: registry.example.com/log-agent:2.4.0
          resources:
            requests: {cpu: 100m, memory: 128Mi}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: profiler, namespace: platform}
spec:
  selector:
    matchLabels: {app: profiler}
  template:
    metadata:
      labels: {app: profiler}
    spec:
      tolerations:
        - operator: Exists
      containers:
        - name: profiler
          image: registry.example.com/profiler:2.4.0
          resources:
            requests: {cpu: 500m, memory: 12Gi}
