apiVersion: apps/v1
kind: Deployment
metadata: {name: stuck, namespace: shop}
spec:
  selector: {matchLabels: {app: stuck}}
  template:
    metadata: {labels: {app: stuck}}
    spec:
      containers: [{name: app, image: app}]
      nodeSelector: {pool: gone, disk: ssd}
      tolerations: [{key: node-role.kubernetes.io/master, operator: Exists}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: refused, namespace: fenced}
spec:
  selector: {matchLabels: {app: refused}}
  template:
    metadata: {labels: {app: refused}}
    spec:
      containers: [{name: app, image: app}]
      nodeSelector: {pool: windows}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: invalid, namespace: shop}
spec:
  selector: {matchLabels: {app: invalid}}
  template:
    metadata: {labels: {app: invalid}}
    spec:
      containers: [{name: app, image: app}]
      nodeSelector: {ssd: true}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: misspelt, namespace: shop}
spec:
  selector: {matchLabels: {app: misspelt}}
  template:
    metadata: {labels: {app: misspelt}}
    spec:
      containers: [{name: app, image: app}]
      nodeselector: {pool: general}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: fenced}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: app, image: app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: crowded, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: crowded}}
  template:
    metadata: {labels: {app: crowded}}
    spec:
      containers: [{name: app, image: app}]
      nodeSelector: {pool: general}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: crowded}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: single, namespace: shop}
spec:
  selector: {matchLabels: {app: single}}
  template:
    metadata: {labels: {app: single}}
    spec:
      containers: [{name: app, image: app}]
      nodeSelector: {pool: general}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: single}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: foreign, namespace: shop}
spec:
  selector: {matchLabels: {app: foreign}}
  template:
    metadata: {labels: {app: foreign}}
    spec:
      containers: [{name: app, image: app}]
      schedulerName: other
      nodeSelector: {pool: general}
