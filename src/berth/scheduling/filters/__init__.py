"""The scheduler's filters (pkg/scheduler/framework/plugins), one module each, under their upstream names."""
