"""A revert, made with git while the screen is open."""

from ui.driver import opened


async def test_a_revert_shows_at_once_and_the_task_can_be_dropped(project):
    project.add_contract()
    project.build("--ship")
    project.add("Then this", "--after", "t1")
    async with opened(project) as ui:
        await ui.press("4")
        await ui.sees("✓ shipped")
        project.git("revert", "--no-edit", "HEAD")
        await ui.sees("↩ reverted", "waits: t1 was reverted")
        await ui.press("G", "d")
        await ui.sees("Drop t1?")
