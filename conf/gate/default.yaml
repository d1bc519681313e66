# See docs/decisions.md. Scores are fractions, on the test split.
margin: null
min_texts: 20
type_tolerance: 0.1
type_support: 30
min_f1: 0
max_latency_ms: null
precision: null
max_review: null
approval: false
