"""StorageClasses, volumes and claims.

No claim is left unbound with Immediate binding: its fate is up to a provisioner, and none runs here.
"""

from conformance.differential.generate.common import (
    BETA_ZONE,
    HOSTNAME,
    ZONE,
    ZONES,
    manifest,
    minor,
    node_terms,
    requirement,
)
from conformance.differential.generate.constraints import node_requirement

CLAIMS_PER_NAMESPACE = 10
BIND_COMPLETED = {"pv.kubernetes.io/bind-completed": "yes"}


def storage_class(name, provisioner="csi.example.com", **fields):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer", **fields}
    return manifest("storage.k8s.io/v1", "StorageClass", name, **fields)


def allowed_topology(labels):
    return {"matchLabelExpressions": [{"key": key, "values": values} for key, values in labels.items()]}


def volume(name, phase, labels=None, size="10Gi", **spec):
    source = {"driver": "csi.example.com", "volumeHandle": name}
    spec = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "csi": source, **spec}
    return manifest("v1", "PersistentVolume", name, labels=labels, spec=spec, status={"phase": phase})


def claim_spec(size="10Gi", **spec):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}


def bound_claim(name, namespace, labels=None, modes=("ReadWriteOnce",), **volume_spec):
    """A volume and its claim, as the volume controller leaves them."""
    volume_name, reference = f"{namespace}-{name}", {"namespace": namespace, "name": name}
    spec = claim_spec(volumeName=volume_name, accessModes=modes, storageClassName="")
    claim = manifest("v1", "PersistentVolumeClaim", name, namespace, None, BIND_COMPLETED, spec=spec)
    return [
        volume(volume_name, "Bound", labels, accessModes=modes, claimRef=reference, **volume_spec),
        claim | {"status": {"phase": "Bound"}},
    ]


def waiting_claim_spec(dice):
    return claim_spec(
        dice.one("1Gi", "10Gi", "10Gi", "50Gi"),
        **dice.maybe(0.9, storageClassName=dice.one("anywhere", "zonal", "zonal", "local", "local", "local")),
        **dice.maybe(0.1, accessModes=["ReadWriteMany"]),
        **dice.maybe(0.1, volumeMode="Block"),
        **dice.maybe(0.1, selector={"matchLabels": {"speed": "fast"}}),
    )


def storage(dice, version, node_names, namespaces):
    def on_node():
        return {"required": node_terms(requirement(HOSTNAME, "In", *dice.some(node_names)))}

    def bound(name, namespace):
        key, zones = dice.one(ZONE, ZONE, BETA_ZONE), "__".join(dice.some(ZONES))
        in_zone = {"required": node_terms(requirement(ZONE, "In", *dice.some(ZONES)))}
        anywhere = {"required": node_terms(node_requirement(dice))}
        by_name = {"required": {"nodeSelectorTerms": [{"matchFields": [requirement("metadata.name", "In", "node-1")]}]}}
        single_pod = minor(version) >= 27 and dice.chance(0.4)
        return bound_claim(
            name,
            namespace,
            {key: zones} if dice.chance(0.35) else None,
            ["ReadWriteOncePod" if single_pod else "ReadWriteOnce"],
            **dice.maybe(0.65, nodeAffinity=dice.one(on_node(), on_node(), in_zone, in_zone, anywhere, by_name)),
        )

    def static(name):
        return volume(
            name,
            dice.one("Available", "Available", "Available", "Available", "Released"),
            dice.maybe(0.4, speed="fast"),
            dice.one("5Gi", "10Gi", "100Gi"),
            storageClassName=dice.one("local", "local", "local", "zonal"),
            **dice.maybe(0.95, nodeAffinity=on_node()),
            **dice.maybe(0.2, accessModes=["ReadWriteOnce", "ReadWriteMany"]),
            **dice.maybe(0.15, volumeMode="Block"),
            **dice.maybe(0.1, claimRef={"namespace": "elsewhere", "name": "reserved"}),
        )

    default = storage_class("default", allowedTopologies=[allowed_topology({ZONE: dice.some(ZONES)})])
    default["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    zonal = [allowed_topology({ZONE: [zone], **dice.maybe(0.4, disk=["ssd"])}) for zone in dice.some(ZONES)]
    objects = [
        default,
        storage_class("anywhere"),
        storage_class("zonal", allowedTopologies=zonal),
        storage_class("local", "kubernetes.io/no-provisioner"),
        *(static(f"static-{i}") for i in range(8)),
    ]
    for namespace in namespaces:
        for name in (f"claim-{i}" for i in range(CLAIMS_PER_NAMESPACE)):
            if dice.chance(0.55):
                objects += bound(name, namespace)
                continue
            selected = dice.maybe(0.1, **{"volume.kubernetes.io/selected-node": dice.choice(node_names)})
            spec = waiting_claim_spec(dice)
            objects.append(manifest("v1", "PersistentVolumeClaim", name, namespace, None, selected, spec=spec))
    return objects


def pod_volumes(dice, ephemeral=True):
    def source(number):
        if dice.chance(0.1):
            template = {"ephemeral": {"volumeClaimTemplate": {"spec": waiting_claim_spec(dice)}}}
            return template if ephemeral else {"emptyDir": {}}
        return {"persistentVolumeClaim": {"claimName": "missing" if dice.chance(0.04) else f"claim-{number}"}}

    return [{"name": f"data-{i}", **source(i)} for i in dice.some(range(CLAIMS_PER_NAMESPACE), 1, dice.one(1, 1, 2))]
