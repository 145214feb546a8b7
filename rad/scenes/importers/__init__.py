"""Readers that turn driving logs into scenes."""
