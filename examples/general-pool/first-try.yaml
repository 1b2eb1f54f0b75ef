version: 1
admission:
  defaultNodeSelector: pool=general
