#!/bin/sh
# Helm 4 drops what a post-renderer writes to standard error, so berth's messages go to the terminal if there is one.
if (true >/dev/tty) 2>/dev/null; then
  exec berth "$@" 2>/dev/tty
fi
exec berth "$@"
