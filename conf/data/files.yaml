# Each is a file, a folder, a glob, a list of them, or hf://OWNER/NAME. See docs/formats.md.
train: null
validation: null
test: null
format: null
encoding: null
labels: null
columns: null
offsets: null
trim: false
symmetric: null
auxiliary: null
unlabelled: null
