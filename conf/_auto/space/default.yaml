# With search=auto, the files of this folder take the place of the defaults of the same names.
# These ranges are limits. The search starts at its recipes, and moves from the best point so far.
lr: 1e-6..1e-2
batch_size: 4..64
