defaults:
  - roberta
