# @package _global_
# The defaults: DiffusionDrive's truncated diffusion, with one layer and no auxiliary heads.
generator: rad
