defaults:
  - _self_
  - task: entities
  - data: files
  - model: roberta
  - space: study
  - search: grid
  - train: default
  - cluster: embedded
  - tracking: default
  - gate: default
  - experiment: null

seed: 0
select:
  metric: f1 # or precision, recall
  type: null # rank by this type's F1
  cheapest_within: null # take the fastest point this close to the best, such as 0.01
  ensemble: false # average the finalists, and take that if it wins on validation
finalists:
  count: 3
  seeds: 3
checkpoints:
  keep: null # every trial's
registry:
  name: null # the task's name in a local store; required on a shared one
