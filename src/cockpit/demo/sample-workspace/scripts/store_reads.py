"""How often the store is read to list and to search 50 notes."""

import io
import sys
from contextlib import redirect_stdout

sys.path.insert(0, ".")
from notes import commands, store

reads = []
store.load = lambda: reads.append(1) or [f"note {number}" for number in range(50)]
with redirect_stdout(io.StringIO()):
    commands.run(["list"])
    commands.run(["search", "7"])
print(len(reads))
