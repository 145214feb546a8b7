# @package _global_
# The defaults: a planner in a few minutes on two cores.
{}
