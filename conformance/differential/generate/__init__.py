"""Seeded random clusters and workloads, as plain manifests. Nothing here knows what the answer should be."""
