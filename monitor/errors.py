"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input or configuration. The message names the cause and, where there is one, the fix.

    The commands print it without a traceback and exit with status 2.
    """
