import sys

from notes.commands import run

sys.exit(run(sys.argv[1:]))
