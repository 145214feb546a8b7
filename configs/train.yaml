defaults:
  - train_defaults
  - method: rad2-dense
  - preset: demo
  - _self_
