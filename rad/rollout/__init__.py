"""Policies, latched episodes, and the workers that run them."""
