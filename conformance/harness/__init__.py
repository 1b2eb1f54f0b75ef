"""Installs and starts the real programs: `programs` finds them, `controlplane` runs a cluster on loopback."""
