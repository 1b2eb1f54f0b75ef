"""Where pods can run, worked out as set algebra over bitmasks of nodes."""
