defaults:
  - train_defaults
  - generator: rad
  - method: rad2-dense
  - preset: demo
  - _self_
