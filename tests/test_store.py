import numpy as np
import pytest

from kbrisk import store
from kbrisk.errors import InputError


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(ZeroDivisionError), store.replacing(tmp_path / "f") as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_other_parents_kinds_and_newer_formats_are_refused(tmp_path, monkeypatch):
    for name in "ab":
        store.save_state(tmp_path / name, "parent", {"name": name})
    store.save_state(
        tmp_path / "c", "child", {"m": {"z": np.ones(2), "a": np.ones(1)}}, [tmp_path / "a"]
    )
    assert list(store.load_state(tmp_path / "c", "child")["m"]) == ["z", "a"]
    store.require_parent(tmp_path / "c", tmp_path / "a")
    with pytest.raises(InputError, match="another parent"):
        store.require_parent(tmp_path / "c", tmp_path / "b")
    with pytest.raises(InputError, match="not a parent"):
        store.load_state(tmp_path / "c", "parent")
    monkeypatch.setattr(store, "FORMAT", 0)
    with pytest.raises(InputError, match="Upgrade"):
        store.load_state(tmp_path / "c", "child")
