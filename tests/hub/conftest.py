import pytest


@pytest.fixture
def hub(make_project):
    return make_project(name="hub", files={".cockpit/rules/style.md": "RULE-ONE\n"})


@pytest.fixture
def join(hub, make_project):
    """Makes a project of the hub, on the hub's clock."""

    def make(name, config="", **options):
        project = make_project(config, name=name, **options)
        project.clock = project.ws.clock = hub.clock
        hub.cli("hub", "add", project.root)
        return project

    return make
