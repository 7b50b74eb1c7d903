"""Read secrets, and keep them out of what is shown."""

import re
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from monitor.errors import InputError

HIDDEN = "**********"
_SECRET_KEY = re.compile(r"(pass(word|wd|phrase)|secret|token|credential|jaas)(?!.*file$)", re.I)
_URL_LOGIN = re.compile(r"(?<=://)\S+@")


def read_secret(given: SecretStr | None, file: Path | None) -> str | None:
    """The secret from whichever is set. A file's final line break is no part of it."""
    if file is None:
        return given.get_secret_value() if given else None
    try:
        secret = file.read_text(encoding="utf-8").rstrip("\r\n")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{file}: not text in UTF-8") from None
    if not secret:
        raise InputError(f"{file}: the file is empty")
    return secret


def require_one_form(section: object, name: str) -> bool:
    """Whether a secret is given, as `name` or as `name_file`. Both at once are refused."""
    given = [getattr(section, key) is not None for key in (name, f"{name}_file")]
    if all(given):
        raise ValueError(f"give {name} or {name}_file, not both")
    return any(given)


def hide_secrets(value: Any, key: str = "") -> Any:
    """A copy of a JSON value without the values of secret keys and the logins of URLs.

    >>> hide_secrets({"proxy_url": "socks5://ann:pw@proxy:1080", "ssl_password": "pw"})
    {'proxy_url': 'socks5://**********@proxy:1080', 'ssl_password': '**********'}
    """
    if value is not None and _SECRET_KEY.search(key):
        return HIDDEN
    if isinstance(value, dict):
        return {name: hide_secrets(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [hide_secrets(item) for item in value]
    return _URL_LOGIN.sub(f"{HIDDEN}@", value) if isinstance(value, str) else value
