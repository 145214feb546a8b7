"""BEV-Warp: the closed-loop simulator, what it shows a planner, and its rewards."""
