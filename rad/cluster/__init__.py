"""Reaching Ray, and what all work on it shares. `remote` and `tasks` need it connected."""
