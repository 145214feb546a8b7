"""Closed-loop metrics, reference policies and mining."""
