"""What a full disk, a lack of memory or a kill leaves, and what the user is told."""

import ctypes
import errno
import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from helpers import FORMAT1, KB, write

from kbrisk import api
from kbrisk.cli import main
from kbrisk.datasets.formats import read_documents
from kbrisk.errors import InputError
from kbrisk.io.output import writing
from kbrisk.io.sql import database
from kbrisk.io.store import replacing
from kbrisk.kb.build import from_dump
from kbrisk.kb.knowledge_base import KnowledgeBase


@pytest.fixture
def catalogue(tmp_path):
    (tmp_path / "c.csv").write_text("id,name\n" + "".join(f"{n},n{n * n}\n" for n in range(999)))
    return tmp_path / "c.csv"


def test_a_table_that_cannot_be_written_is_named(catalogue, tmp_path):
    code = "import resource, sys; from kbrisk.cli import main; sys.dont_write_bytecode = True; "
    code += "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); sys.exit(main())"
    command = [sys.executable, "-c", code, "kb", catalogue, "--out", tmp_path / "kb"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "entries.parquet: File too large. The output was not written" in done.stderr
    assert list(tmp_path.iterdir()) == [catalogue]


def test_duckdbs_lack_of_memory_is_pythons(monkeypatch):
    monkeypatch.setenv("KBRISK_SQL_MB", "5")
    with pytest.raises(MemoryError), database() as db:
        db.sql("SELECT list(range) FROM range(10000000)").fetchall()


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)),
        ImportError("libscipy_openblas.so: failed to map segment from shared object"),
        RuntimeError("can't start new thread"),
    ],
)
def test_a_lack_of_memory_is_said_in_words(monkeypatch, capsys, error):
    def fail(**options):
        raise error

    monkeypatch.setattr(api, "kb", fail)
    assert main(["kb", "c.csv", "--out", "kb"]) == 1
    assert capsys.readouterr().err.startswith("kbrisk: out of memory.")


def test_without_openmp_an_audit_runs_and_a_fit_says_what_to_install(monkeypatch, capsys, tmp_path):
    def load(path):
        raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")

    for module in [name for name in sys.modules if name.startswith("lightgbm")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", load)
    labelled = str(write(read_documents(FORMAT1 / "linked.jsonl.gz")[:90], tmp_path / "a.jsonl"))
    assert main(["audit", labelled, "--out", str(tmp_path / "ranked.csv")]) == 0
    assert main(["fit", labelled, "--out", str(tmp_path / "model")]) == 1
    assert "OpenMP. Install it with `apt install libgomp1`" in capsys.readouterr().err


def test_a_fault_of_the_program_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(api, "kb", lambda **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        main(["kb", "c.csv", "--out", "kb"])


@pytest.mark.parametrize("left", [None, b"", b'{"format": 3, "ki'])
def test_a_knowledge_base_with_a_cut_header_can_be_built_again(catalogue, tmp_path, left):
    root = shutil.copytree(KB, tmp_path / "kb", copy_function=shutil.copyfile)
    (root / "header.json").unlink()
    if left is not None:
        (root / "header.json").write_bytes(left)
    (root / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds notes.txt"):
        api.kb(catalogue, out=root)
    (root / "notes.txt").unlink()
    api.kb(catalogue, out=root)
    assert KnowledgeBase.open(root).names(["3"]) == ["n9"]


def test_a_folder_that_only_looks_like_a_knowledge_base_is_kept(catalogue, tmp_path):
    (tmp_path / "mine/corpus").mkdir(parents=True)
    (tmp_path / "mine/corpus/texts.parquet").write_text("mine")
    (tmp_path / "mine/header.json").write_text("{")
    with pytest.raises(InputError, match="holds corpus"):
        api.kb(catalogue, out=tmp_path / "mine")


WRITER = """
import sys
from pathlib import Path
from kbrisk.io.sql import database
from kbrisk.io.store import replacing

folder = Path(sys.argv[1])
with replacing(folder / "a.csv") as file, replacing(folder / "model") as model, database():
    file.touch()
    (model / "part").mkdir(parents=True)
    print(flush=True)
    input()
"""


def test_the_next_run_removes_what_a_killed_one_left_but_not_a_live_ones(tmp_path, monkeypatch):
    def run():
        with writing(out / "b.csv"), database():
            pass
        return len(list(out.iterdir())), len(list(spill.iterdir()))

    out, spill = tmp_path / "out", tmp_path / "tmp"
    spill.mkdir()
    monkeypatch.setenv("TMPDIR", str(spill))
    monkeypatch.setattr(tempfile, "tempdir", str(spill))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, out], **pipes) as writer:
        writer.stdout.readline()
        assert run() == (3, 1)
        writer.kill()
    assert run() == (1, 0)


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("old", "new"):
        with replacing(tmp_path / "model") as scratch:
            (scratch / name).mkdir(parents=True)
    assert {path.name for path in tmp_path.rglob("*")} == {"model", "new"}


def test_cores_are_counted_on_a_system_without_sysconf(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.delattr(os, "sysconf")
    assert from_dump._usable_cores() == 3
