"""Synthetic scenes: road layouts, traffic and scenario families."""
