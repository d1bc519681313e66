"""A champion's compact copy: its settings, its gate and its model card."""
