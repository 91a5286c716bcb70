"""The one error that users see without a traceback."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place and the fix."""
