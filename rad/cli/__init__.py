"""The commands, as a command line and as Python functions."""
