"""The one exception that means "your input cannot be used"."""


class RadError(Exception):
    """Bad input. The message names the file or setting, the cause and the remedy."""
