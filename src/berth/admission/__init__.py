"""What the API server does to a pod before it stores it. Each plugin has a module under its upstream name."""
