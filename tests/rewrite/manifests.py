"""Small builders for the data that the rewriting tests start from."""

MASTER, CONTROL_PLANE = "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def expression(key, operator="Exists", *values):
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


def affinity(*terms):
    """Each term is a list of expressions, or is given whole."""
    listed = [{"matchExpressions": term} if isinstance(term, list) else term for term in terms]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": listed}}}


def toleration(key, **fields):
    return {"key": key, "operator": "Exists", "effect": "NoSchedule"} | fields


def pod(name="web", **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": spec | {"containers": [{"name": "app"}]},
    }


def deployment(name="web", **spec):
    return pod(name) | {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "spec": {"template": {"spec": pod(**spec)["spec"]}},
    }


EITHER = affinity([expression(CONTROL_PLANE)], [expression(MASTER)])
