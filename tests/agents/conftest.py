import shutil

import pytest

from support.agent_rig import rigged


@pytest.fixture
def rig(tmp_path):
    if shutil.which("bwrap") is None:
        pytest.skip("bubblewrap is not installed")
    with rigged(tmp_path.resolve()) as made:
        yield made
