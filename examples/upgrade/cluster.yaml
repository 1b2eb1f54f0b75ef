# A kubeadm 1.23 cluster: the fields that matter of `kubectl get nodes,pods --all-namespaces -o yaml`.
apiVersion: v1
kind: Node
metadata:
  name: cp-1
  labels:
    kubernetes.io/hostname: cp-1
    node-role.kubernetes.io/master: ""
    node-role.kubernetes.io/control-plane: ""
spec:
  taints: [{key: node-role.kubernetes.io/master, effect: NoSchedule}]
status:
  allocatable: {cpu: "2", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.23.17}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels:
    kubernetes.io/hostname: worker-1
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.23.17}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-2
  labels:
    kubernetes.io/hostname: worker-2
status:
  allocatable: {cpu: "8", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.23.17}
---
apiVersion: v1
kind: Pod
metadata:
  name: disk-controller-7d9f-a
  namespace: kube-system
  labels: {app: disk-controller, pod-template-hash: 7d9f}
  ownerReferences: [{kind: ReplicaSet, name: disk-controller-7d9f, controller: true}]
spec:
  nodeName: cp-1
  containers: [{name: disk-controller}]
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-a
  namespace: kube-system
  labels: {app: log-agent}
  ownerReferences: [{kind: DaemonSet, name: log-agent, controller: true}]
spec:
  nodeName: cp-1
  containers: [{name: log-agent}]
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-b
  namespace: kube-system
  labels: {app: log-agent}
  ownerReferences: [{kind: DaemonSet, name: log-agent, controller: true}]
spec:
  nodeName: worker-1
  containers: [{name: log-agent}]
---
apiVersion: v1
kind: Pod
metadata:
  name: log-agent-c
  namespace: kube-system
  labels: {app: log-agent}
  ownerReferences: [{kind: DaemonSet, name: log-agent, controller: true}]
spec:
  nodeName: worker-2
  containers: [{name: log-agent}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7d9f-a
  namespace: shop
  labels: {app: web, pod-template-hash: 7d9f}
  ownerReferences: [{kind: ReplicaSet, name: web-7d9f, controller: true}]
spec:
  nodeName: worker-1
  containers: [{name: web, resources: {requests: {cpu: "2"}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: search-7d9f-a
  namespace: shop
  labels: {app: search, pod-template-hash: 7d9f}
  ownerReferences: [{kind: ReplicaSet, name: search-7d9f, controller: true}]
spec:
  nodeName: worker-2
  containers: [{name: search, resources: {requests: {cpu: "2"}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: checkout-7d9f-a
  namespace: shop
  labels: {app: checkout, pod-template-hash: 7d9f}
  ownerReferences: [{kind: ReplicaSet, name: checkout-7d9f, controller: true}]
spec:
  nodeName: worker-2
  containers: [{name: checkout, resources: {requests: {cpu: "1"}}}]
