"""Suites, metrics, intervals, reference policies and mining."""
