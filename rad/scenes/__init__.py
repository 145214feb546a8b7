"""Scenes, the clips cut from them, and packs on disk."""
