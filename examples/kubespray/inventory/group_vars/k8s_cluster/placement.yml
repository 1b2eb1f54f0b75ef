---
# Ordinary pods go to the general pool. It takes all three variables.
kube_apiserver_admission_plugins_podnodeselector_default_node_selector: "pool=general"
kube_apiserver_enable_admission_plugins: [PodNodeSelector]
kube_apiserver_admission_control_config_file: true
