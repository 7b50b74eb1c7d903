"""When two spellings name the same field."""


def name_key(name: str) -> str:
    """Field names match whatever their padding and letter case.

    >>> name_key(" Label") == name_key("LABEL")
    True
    """
    return name.strip().casefold()
