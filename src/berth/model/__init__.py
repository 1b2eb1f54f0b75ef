"""Typed, immutable values. Each constraint knows the line that it came from."""
