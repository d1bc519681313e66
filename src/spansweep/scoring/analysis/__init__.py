"""Why predictions are wrong. A label matches here exactly when it matches in the scores."""
