# @package _global_
# The usual recipe for SemEval-2010 task 8. Give data.train=TRAIN_FILE.TXT data.test=TEST_FILE_FULL.TXT.
defaults:
  - override /task: relations

model:
  name: google-bert/bert-base-uncased
space:
  lr: 2e-5
  eps: 1e-8
  batch_size: 16
  optimizer: adamw
train:
  epochs: 5
finalists:
  count: 0
