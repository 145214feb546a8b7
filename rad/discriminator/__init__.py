"""The discriminator, which scores candidates, and TC-GRPO, which trains it."""
