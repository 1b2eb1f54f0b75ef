# Helm 4 takes only a plugin as a post-renderer. This one runs the berth on PATH.
apiVersion: v1
type: postrenderer/v1
name: berth
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: sh
      args: ["${HELM_PLUGIN_DIR}/run.sh"]
    - os: windows
      command: berth
