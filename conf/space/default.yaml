defaults:
  - study
