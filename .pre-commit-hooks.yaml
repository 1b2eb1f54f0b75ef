# The hook checks the repository, not the files in the commit: a template or a patch means nothing alone, and a changed
# Namespace or berth.yaml can strand a workload in a file that did not change.
- id: berth
  name: berth
  description: Know that every Kubernetes pod will be admitted and find a node.
  language: python
  entry: berth check --allow-empty
  args: [.]
  pass_filenames: false
  files: '(?i)\.(ya?ml|json|tpl)$|(^|/)(Kustomization|Chart\.lock)$'
  # berth does not look in hidden folders, such as .github.
  exclude: '(^|/)\.[^/]+/'
