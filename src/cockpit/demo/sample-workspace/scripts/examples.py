"""The share of commands whose help gives an example."""

import sys

sys.path.insert(0, ".")
from notes import commands

helps = [command.__doc__ for command in commands.every().values()]
print(round(100 * sum("Example:" in text for text in helps) / len(helps)))
