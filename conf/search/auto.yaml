# @package _global_
search:
  method: auto
budget: 10m
data:
  max_validation: 0.2
# On recorded grids, the re-runs of finalists chose no better points than single runs did.
finalists:
  count: 0
checkpoints:
  keep: 3
