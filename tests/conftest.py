import os
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from filelock import FileLock
from helpers import FORMAT1, KB, MODEL, SCRIPT, SMALL, Project, write
from hypothesis import settings
from planning import targets

from kbrisk import api
from kbrisk.datasets.formats import read_documents
from kbrisk.documents import Document, Mention

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "demo" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def subnormal_floats():
    """Training turns them off for the whole process, and hypothesis then refuses to draw floats."""
    if "torch" in sys.modules:
        sys.modules["torch"].set_flush_denormal(False)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test reads or writes the answers that the user's `kbrisk ask` keeps."""
    monkeypatch.setenv("KBRISK_CACHE", str(tmp_path_factory.getbasetemp() / uuid4().hex))


@pytest.fixture(scope="session")
def demo(tmp_path_factory, worker_id):
    """The demo's default target, built once, with few seeds. Tests must not change it.

    Set KBRISK_TEST_DEMO to a folder to keep it between runs.
    """
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    project = Project(Path(os.environ.get("KBRISK_TEST_DEMO") or shared / "demo"))
    extra = [f"results/{name}" for name in targets.files() if name.startswith(targets.ON_REQUEST)]
    with FileLock(shared / "demo.lock"):  # the first worker builds it for all
        if not (shared / "demo.built").exists():
            project.configure(SMALL).run("all", *extra, "--cores", "2")
            (shared / "demo.built").touch()
    return project


@pytest.fixture(scope="session")
def study(demo):
    return demo.folder / "results" / "demo"


@pytest.fixture
def copy_of_demo(demo, tmp_path):
    return demo.copy(tmp_path / "copy")


@pytest.fixture(scope="session")
def study_model(tmp_path_factory):
    """A small study's model/: a stored linker, with a risk model that this release fits."""
    documents = read_documents(FORMAT1 / "linked.jsonl.gz")[::4]
    model, stored = api.fit(documents, KB), api.load_model(MODEL)
    model.linker, model.preparation = stored.linker, stored.preparation
    model.save(folder := tmp_path_factory.mktemp("study") / "model")
    return folder


@pytest.fixture
def awkward(tmp_path):
    """Text that could be taken for code, and entities that the knowledge base lacks."""
    text = f"😀 =1+1 and {SCRIPT} by Aristotle"
    mentions = [
        Mention(2, 6, entity='@Sum "x"'),
        Mention(11, 11 + len(SCRIPT), entity="<b>Bold</b>"),
        Mention(len(text) - 9, len(text), entity="Aristotle"),
    ]
    return write([Document("-d", text, mentions)], tmp_path / "awkward.jsonl")
