import io
import os
import tempfile
import unittest
from contextlib import redirect_stdout

from notes import commands, store


class Notebook(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        os.environ["NOTES_FILE"] = os.path.join(folder.name, "notes.json")
        store.save(["Buy milk", "Call the dentist"])

    def notes(self, *words):
        with redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(commands.run(list(words)), 0)
        return printed.getvalue()
