"""The parts from which pages are made. Each draws only the rows that are on screen."""
