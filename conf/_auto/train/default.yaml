epochs: 1..400
max_length: 128
layer_decay: 0.2..1.0
head_lr_factor: 1..50
mention_swap: [0, 0.3, 0.6]
