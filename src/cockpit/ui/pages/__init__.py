"""The pages. The page called `name` is the class `Name` in name.py, which is imported when it is first shown."""
