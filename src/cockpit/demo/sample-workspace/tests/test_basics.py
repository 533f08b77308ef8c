from tests.notebook import Notebook


class Basics(Notebook):
    def test_an_added_note_is_listed(self):
        self.notes("add", "Water", "the", "plants")
        self.assertIn("3 Water the plants", self.notes("list"))

    def test_search_finds_only_what_matches(self):
        self.assertEqual(self.notes("search", "milk"), "1 Buy milk\n")
