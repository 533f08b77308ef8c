"""The sample workspace, its scripted agent, and the story that they tell."""
