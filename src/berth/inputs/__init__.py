"""Readers: manifests, charts, dumps, inventories, variables and the live API become the model."""
