defaults:
  - _self_
  - task: entities
  - data: files
  - model: default
  - space: default
  - search: grid
  - train: default
  - cluster: embedded
  - tracking: default
  - gate: default
  - experiment: null

budget: null
seed: 0
select:
  metric: f1
  type: null
  cheapest_within: null
  ensemble: false
finalists:
  count: 3
  seeds: 3
checkpoints:
  keep: null
registry:
  name: null
