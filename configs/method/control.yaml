# @package _global_
# No RL: more imitation, on the clips that RL would train on. It shows what those clips alone give.
method: control
model: {scorer: null}
