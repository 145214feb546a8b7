defaults:
  - train_defaults
  - method: rad2
  - preset: demo
  - _self_
