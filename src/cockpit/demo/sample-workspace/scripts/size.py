"""No module may be longer than 40 lines."""

import sys
from pathlib import Path

long = [str(path) for path in Path("notes").rglob("*.py") if len(path.read_text().splitlines()) > 40]
sys.exit(f"over 40 lines: {', '.join(long)}" if long else 0)
