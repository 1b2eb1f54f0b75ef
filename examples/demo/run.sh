#!/bin/sh
# A controller that ran for years has no node after an upgrade. berth finds that, and mends a copy.
set -eu

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp "$(dirname "$0")/controller.yaml" "$scratch"
cd "$scratch"

# step STATUS TITLE COMMAND...: shows the command and runs it. The demo fails unless it exits with STATUS.
step() {
    expected=$1 title=$2
    shift 2
    printf '\n# %s\n$ %s\n' "$title" "$*"
    status=0
    "$@" 2>&1 || status=$?
    [ "$status" = "$expected" ]
}

step 1 "The fault: this controller asks for a label that kubeadm no longer sets." \
    berth check controller.yaml --kube-version 1.25
step 0 "The cure: placement that holds on every version." berth fix controller.yaml --write
step 0 "Now it has a node." berth check controller.yaml --kube-version 1.25
