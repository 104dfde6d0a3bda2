"""The one error that users are meant to read."""


class InktweenError(ValueError):
    """Bad input or an impossible request. Its message is one line that names the cause."""
