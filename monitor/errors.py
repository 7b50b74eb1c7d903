"""The one error that users are meant to see, and how any other is put to them."""


class InputError(ValueError):
    """Bad input or configuration. The message names the cause and, where there is one, the fix.

    The commands print it without a traceback and exit with status 2.
    """


def cause_of(error: BaseException) -> str:
    """One short line that is never empty.

    >>> cause_of(MemoryError()), cause_of(KeyError("pane"))
    ('MemoryError', "KeyError: 'pane'")
    """
    return " ".join(f"{type(error).__name__}: {error}".split())[:300].removesuffix(":")
