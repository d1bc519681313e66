# @package _global_
# A recipe for SciERC on roberta-base, short enough for one CPU core to train in two hours.
# Give data.train=train.json data.validation=dev.json data.test=test.json.
defaults:
  - override /task: joint

task:
  entity_context: 24
  relation_context: 0
data:
  symmetric: [COMPARE, CONJUNCTION]
space:
  lr: 5e-5
  eps: 1e-8
  batch_size: 16
  optimizer: adamw
train:
  epochs: 8
finalists:
  count: 0
