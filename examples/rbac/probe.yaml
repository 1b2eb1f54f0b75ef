# What --probe-admission needs besides. RBAC cannot tell a dry run from the real
# thing, so bind this only in namespaces where the account may run pods anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-probe
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
