"""Valid placement constraints: selectors, affinity, tolerations and topology spread."""

from conformance.differential.generate.common import (
    CONTROL_PLANE,
    HOSTNAME,
    NODE_LABELS,
    POD_LABELS,
    PREFERRED,
    REQUIRED,
    TAINTS,
    ZONE,
    requirement,
)

TOPOLOGY_KEYS = [HOSTNAME, ZONE, "rack", "disk"]


def node_selector(dice):
    if dice.chance(0.1):
        return dice.one({CONTROL_PLANE: ""}, {CONTROL_PLANE: "true"}, {"absent": ""}, {HOSTNAME: "node-1"}, {})
    return {key: dice.choice(NODE_LABELS[key]) for key in dice.some(NODE_LABELS, 1, dice.one(1, 1, 2))}


def node_requirement(dice):
    operator = dice.one("In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    if operator in ("Gt", "Lt"):
        return requirement(dice.one("cores", "cores", "cores", "rack"), operator, dice.one("2", "8", "09", "10", "x"))
    key = dice.choice([*NODE_LABELS, CONTROL_PLANE])
    values = dice.some(NODE_LABELS.get(key, ["", "true"]), 1, 3) if operator in ("In", "NotIn") else []
    return requirement(key, operator, *values)


def node_affinity(dice, node_names):
    def names():
        # Never `In` twice: that term matches nothing, and 1.25.3 then refuses the pod whatever its other terms say.
        operators = dice.one(["In"], ["In"], ["NotIn"], ["In", "NotIn"], ["NotIn", "NotIn"])
        return [requirement("metadata.name", operator, dice.choice(node_names)) for operator in operators]

    def term():
        if dice.chance(0.08):
            return dice.one({}, {"matchExpressions": []})
        fields = dice.maybe(0.2, matchFields=names())
        if fields and dice.chance(0.6):
            return fields
        return {"matchExpressions": dice.several(lambda: node_requirement(dice)), **fields}

    preferred = [{"weight": dice.one(1, 100), "preference": {"matchExpressions": [requirement("absent", "Exists")]}}]
    return {
        **dice.maybe(0.9, **{REQUIRED: {"nodeSelectorTerms": dice.several(term, 1, 3)}}),
        **dice.maybe(0.2, **{PREFERRED: preferred}),
    }


def toleration(dice):
    if dice.chance(0.12):
        return {"operator": "Exists", **dice.maybe(0.5, effect=dice.one("NoSchedule", "NoExecute"))}
    taint = dice.choice([*TAINTS, {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])
    result = {"key": taint["key"]}
    if dice.chance(0.5):
        result["operator"] = "Exists"
    else:
        result |= dice.maybe(0.5, operator="Equal") | dice.maybe(0.85, value=taint.get("value", ""))
    result |= dice.maybe(0.7, effect=taint["effect"] if dice.chance(0.8) else dice.one("NoSchedule", "NoExecute"))
    if result.get("effect") == "NoExecute":
        result |= dice.maybe(0.5, tolerationSeconds=dice.one(0, 60, 300, 600))
    return result


def label_requirement(dice, key, operators=("In", "In", "NotIn", "Exists", "DoesNotExist")):
    operator = dice.choice(operators)
    return requirement(key, operator, *(dice.some(POD_LABELS[key]) if operator in ("In", "NotIn") else []))


def label_selector(dice):
    """The `labelSelector` field, which may be absent (no pods) or empty (all pods)."""
    if dice.chance(0.1):
        return dice.one({}, {"labelSelector": {}})
    selector = {}
    for key in dice.some(POD_LABELS, 1, dice.one(1, 1, 2)):
        if dice.chance(0.6):
            selector.setdefault("matchLabels", {})[key] = dice.choice(POD_LABELS[key])
        else:
            selector.setdefault("matchExpressions", []).append(label_requirement(dice, key))
    return {"labelSelector": selector}


def pod_term(dice, selector, namespaces, negative=True):
    """`negative` allows a namespaceSelector that also matches a namespace with no labels."""
    others = [requirement("team", "NotIn", "red"), *([] if negative else [requirement("team", "Exists")])]
    team = dice.one({}, {"matchLabels": {"team": "red"}}, {"matchExpressions": others})
    named = {"matchLabels": {"kubernetes.io/metadata.name": dice.choice(namespaces)}}
    return {
        **selector,
        "topologyKey": dice.choice(TOPOLOGY_KEYS),
        **dice.maybe(0.3, namespaces=dice.some(namespaces, 0, 3)),
        **dice.maybe(0.35, namespaceSelector=dice.one({}, team, team, named)),
        **dice.maybe(0.15, matchLabelKeys=dice.one(["rev"], ["rev"], ["rev", "absent"])),
        **dice.maybe(0.1, mismatchLabelKeys=dice.one(["tier"], ["tier"], ["rev"])),
    }


def spread_constraints(dice, own_labels):
    def constraint(key):
        own = {label: value for label, value in own_labels.items() if label == "tier"}
        when = dice.one("DoNotSchedule", "DoNotSchedule", "DoNotSchedule", "DoNotSchedule", "ScheduleAnyway")
        return {
            "topologyKey": key,
            "maxSkew": dice.one(1, 1, 1, 2, 3),
            "whenUnsatisfiable": when,
            **({"labelSelector": {"matchLabels": own}} if dice.chance(0.5) else label_selector(dice)),
            **dice.maybe(0.25 if when == "DoNotSchedule" else 0, minDomains=dice.one(1, 2, 3, 4, 30)),
            **dice.maybe(0.3, nodeAffinityPolicy=dice.one("Honor", "Ignore", "Ignore")),
            **dice.maybe(0.3, nodeTaintsPolicy=dice.one("Honor", "Honor", "Ignore")),
            **dice.maybe(0.2, matchLabelKeys=dice.one(["rev"], ["rev"], ["absent"])),
        }

    return [constraint(key) for key in dice.some(TOPOLOGY_KEYS, 1, dice.one(1, 1, 2))]
