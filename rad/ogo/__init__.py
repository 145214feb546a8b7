"""On-policy Generator Optimization."""
