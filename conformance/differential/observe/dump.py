"""The cluster as `kubectl get -o json` would give it to berth."""

KINDS = {
    "v1": ["Node", "Namespace", "LimitRange", "PersistentVolume", "PersistentVolumeClaim", "Pod"],
    "apps/v1": ["ReplicaSet"],
    "node.k8s.io/v1": ["RuntimeClass"],
    "scheduling.k8s.io/v1": ["PriorityClass"],
    "storage.k8s.io/v1": ["StorageClass"],
}


def dump(cluster):
    return [obj for api_version, kinds in KINDS.items() for kind in kinds for obj in cluster.list(api_version, kind)]
