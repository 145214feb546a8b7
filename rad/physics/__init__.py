"""Frames, boxes, paths, the vehicle model and its controller."""
