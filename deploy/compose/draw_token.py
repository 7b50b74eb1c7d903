"""Write a random token to a file, unless the file is there: `python draw_token.py FILE`."""

import secrets
import sys
from pathlib import Path

if __name__ == "__main__":
    file = Path(sys.argv[1])
    if not file.exists():
        file.write_text(f"{secrets.token_urlsafe()}\n")
