# @package _global_
# The defaults: the paper's recipe, plus counterfactual labels on every candidate.
method: rad2-dense
