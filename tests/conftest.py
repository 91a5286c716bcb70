import os
from pathlib import Path

import pytest
from helpers import SMALL, Project
from planning import targets


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's default target, built once, with few seeds. Tests must not change it.

    Set KBRISK_TEST_DEMO to a folder to keep it between runs.
    """
    project = Project(Path(os.environ.get("KBRISK_TEST_DEMO") or tmp_path_factory.mktemp("demo")))
    project.configure(SMALL)
    extra = [f"results/{name}" for name in targets.files() if name.startswith(targets.ON_REQUEST)]
    project.run("all", *extra, "--cores", "2")
    return project


@pytest.fixture(scope="session")
def study(demo):
    return demo.folder / "results" / "demo"


@pytest.fixture
def copy_of_demo(demo, tmp_path):
    return demo.copy(tmp_path / "copy")
