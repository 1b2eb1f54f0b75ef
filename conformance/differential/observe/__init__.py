"""Shows generated objects to a real control plane and records what it does."""
