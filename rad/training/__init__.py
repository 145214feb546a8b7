"""Pre-training, the joint loop and their checkpoints."""
