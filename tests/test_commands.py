"""What the commands say of their input, and how they bear the faults of a machine."""

import gzip
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace as Stand

import pandas as pd
import pytest
from helpers import FORMAT1, KB, ROOT, table
from small_inputs import in_background

from kbrisk import api
from kbrisk.cli import main
from kbrisk.version import __version__

TEXT = "Aristotle never saw Alabama, Angola or Zzyzx."
SPANS = [(0, 9), (20, 27), (29, 35), (39, 44)]
LINES = gzip.decompress((FORMAT1 / "linked.jsonl.gz").read_bytes()).splitlines()
LINKED = [json.loads(line) for line in LINES]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")


def document(*mentions, id="d"):
    spans = ({"start": start, "end": end} for start, end in SPANS)
    placed = [span | mention for span, mention in zip(spans, mentions, strict=False)]
    return {"id": id, "text": TEXT, "mentions": placed}


def linked_to(*entities, id="d"):
    return document(*({"entity": entity} for entity in entities), id=id)


@pytest.fixture(scope="module")
def model(study_model):
    return api.load_model(study_model)


@pytest.fixture
def audit(tmp_path, study_model):
    """Run `kbrisk audit` on documents or a path, and give its exit status."""

    def audit(source, out=tmp_path / "ranked.csv", *options):
        if isinstance(source, dict | list):
            (tmp_path / "links.json").write_text(json.dumps(source))
            source = tmp_path / "links.json"
        return main(
            ["audit", str(source), "--model", str(study_model), "--out", str(out), *options]
        )

    return audit


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"kbrisk {__version__}\n"


def test_a_command_opens_with_what_it_understood(audit, caplog):
    mentions = [
        {"entity": "Aristotle", "confidence": 0.9, "gold": "Aristotle"},
        {"entity": "NIL"},
        {"entity": "dbr:Angola", "confidence": 0.4},
        {"entity": "Zzyzx", "confidence": 0.2},
    ]
    bad = document({"entity": "Alabama", "mention": "Alabama"}, id="e")
    assert audit([document(*mentions), bad], os.devnull, "--skip-bad-spans") == 0
    for part in (
        "links.json: kbrisk's JSON.",
        "3 links in 2 documents, with one score per link; 1 checked; 1 abstention left out.",
        "knows 2 of the 3 linked entities (67%)",
        "The score is read from 'confidence'.",
        "Bad spans skipped: 1 of 5.",
    ):
        assert part in caplog.messages[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (linked_to("Q868", "Q173"), "look like Wikidata ids. Fetch their names"),
        (linked_to("https://fr.wikipedia.org/wiki/Aristote"), "knows 0 of the 1"),
        ([linked_to(f"Nobody {n}", id=n) for n in range(30)], "knows 0 of the 30"),
        (linked_to(None, "--NME--"), "the linker abstained every time"),
        (document({"title": "Aristotle"}), "If the entity is under 'title'"),
        (document({"entity": "Aristotle", "score": 10**400}), "mention 1: the score is"),
    ],
)
def test_links_that_cannot_be_judged_are_refused(audit, tmp_path, capsys, source, message):
    assert audit(source) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "ranked.csv").exists()


def test_one_link_is_counted_in_the_singular(audit, caplog):
    assert audit(linked_to("Aristotle")) == 0 and "Ranked 1 link." in caplog.text


def test_a_huge_score_is_still_a_score(model):
    candidates = [["Aristotle", 1e300], ["Alabama", -1e300]]
    (judgement,) = api.audit(document({"candidates": candidates}), model)
    assert 0 <= judgement.risk <= 1


def test_memory_a_data_frame_and_a_file_give_one_result(model, tmp_path, study_model):
    record = linked_to("Aristotle", "Alabama", "Angola")
    (tmp_path / "a.jsonl").write_text(json.dumps(record))
    frame = pd.DataFrame(record["mentions"]).assign(doc="d", text=TEXT)
    expected = api.audit(tmp_path / "a.jsonl", study_model)
    assert len(expected) == 3
    assert api.audit([record], model) == api.audit(frame, model) == expected
    assert record == linked_to("Aristotle", "Alabama", "Angola")


@pytest.mark.slow
def test_a_loaded_model_does_not_read_its_folder_again(tmp_path, model, study_model):
    loaded = api.load_model(shutil.copytree(study_model, tmp_path / "model"), KB)
    shutil.rmtree(tmp_path / "model")
    assert api.audit(linked_to("Aristotle"), loaded) == api.audit(linked_to("Aristotle"), model)


def test_ids_come_back_as_written(audit, tmp_path):
    ids = ["dbr:Aristotle", "C#", "iPhone", "https://en.wikipedia.org/wiki/Guess_Who?"]
    assert audit(linked_to(*ids)) == 0
    assert {row["entity"] for row in table(tmp_path / "ranked.csv")} == set(ids)


@pytest.mark.parametrize("kb", [None, pytest.param(KB, marks=pytest.mark.slow)])
def test_gold_in_lower_case_is_the_same_entity(kb):
    def typed(mention):
        gold = mention["gold"].lower()
        fitting = [c for c in mention.get("candidates", []) if c["entity"].lower() == gold]
        return mention | {"gold": gold.replace(" ", "\xa0")} if len(fitting) == 1 else mention

    clean = LINKED[:25]
    lower = [d | {"mentions": [typed(m) for m in d["mentions"]]} for d in clean]
    first, second = (api.audit(LINKED[-1], api.fit(checked, kb)) for checked in (clean, lower))
    assert first == second


def test_gold_that_fits_two_entities_is_asked_about():
    candidates = ["Red Meat", "Red meat"]
    doubtful = document({"entity": "Red Meat", "candidates": candidates, "gold": "red meat"})
    with pytest.raises(api.InputError, match="'red meat' could be"):
        api.fit([doubtful, *LINKED[:25]])


@pytest.mark.slow
def test_link_is_blind_to_the_order_of_mentions_and_keeps_the_users_keys(model):
    def unlinked(d, step):
        spans = [{"start": m["start"], "end": m["end"], "my_id": m["start"]} for m in d["mentions"]]
        return {"id": 7, "text": d["text"], "mentions": spans[::step], "source": {"page": 1}}

    longest = max(LINKED, key=lambda d: len(d["mentions"]))
    (forwards,), (backwards,) = (api.link([unlinked(longest, step)], model) for step in (1, -1))
    assert forwards["mentions"] == backwards["mentions"][::-1]
    assert (forwards["id"], forwards["source"]) == (7, {"page": 1})
    assert all(m["my_id"] == m["start"] for m in forwards["mentions"])


@pytest.mark.slow
def test_link_reads_a_sheet_without_entities_and_writes_to_standard_output(
    tmp_path, capfd, study_model
):
    (tmp_path / "a.csv").write_text("doc,left,mention,right,note\nd,So wrote,Aristotle,once,mine")
    assert main(["link", str(tmp_path / "a.csv"), "--model", str(study_model), "--out", "-"]) == 0
    (mention,) = json.loads(capfd.readouterr().out)["mentions"]
    assert "Aristotle" in mention["entity"] and mention["note"] == "mine"


@pytest.mark.slow
def test_every_kind_of_output_gets_the_same_ranking(audit, tmp_path, capfdbinary):
    private, link, pipe, zipped = (tmp_path / n for n in ("own.csv", "link", "pipe", "a.csv.gz"))
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    piped = []
    reader = in_background(lambda: piped.append(pipe.read_bytes()))
    assert [audit(linked_to("Aristotle"), out) for out in (link, pipe, zipped, "-")] == [0] * 4
    reader.join()
    ranking = private.read_bytes()
    assert table(private)[0]["entity"] == "Aristotle"
    assert [*piped, gzip.decompress(zipped.read_bytes())] == [ranking] * 2
    assert capfdbinary.readouterr().out == ranking
    assert link.is_symlink() and pipe.is_fifo() and stat.S_IMODE(private.stat().st_mode) == 0o600


@linux_only
def test_a_full_disk_gets_one_line(audit, capsys):
    assert audit(linked_to("Aristotle"), "/dev/full") == 1
    assert "kbrisk: /dev/full: No space left on device. The output" in capsys.readouterr().err


def test_ctrl_c_gets_one_line_and_spares_the_old_output(audit, tmp_path, monkeypatch, capsys):
    interrupted = Stand(read=lambda size: signal.default_int_handler(signal.SIGINT, None))
    monkeypatch.setattr(sys, "stdin", Stand(buffer=interrupted))
    (tmp_path / "ranked.csv").write_text("old")
    assert audit("-") == 130
    assert capsys.readouterr().err.startswith("kbrisk: interrupted.")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_managers_litter_blocks_neither_opening_nor_refitting(tmp_path, study_model):
    folder = shutil.copytree(study_model, tmp_path / "model")
    for name in (".DS_Store", "._header.json", "Thumbs.db"):
        (folder / name).write_bytes(b"\0")
    assert api.load_model(folder, KB).linker
    api.fit(LINKED[:25], out=folder)
    assert not api.load_model(folder).linker


def run_python(code, source=ROOT / "src", **variables):
    environment = os.environ | {"PYTHONPATH": str(source)} | variables
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_an_audit_needs_no_writable_install_or_home(tmp_path, study_model):
    # A file in a folder's place stops even root, whom modes do not.
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for module in (tmp_path / "src").rglob("*.py"):
        (module.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    code = f"""
from kbrisk import api
print(api.__file__, len(api.audit({linked_to("Aristotle")}, {str(study_model)!r})))"""
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    module, links = run_python(code, tmp_path / "src", **places).rsplit(maxsplit=1)
    assert Path(module).is_relative_to(tmp_path) and links == "1"


@linux_only
@pytest.mark.slow
def test_neither_torch_nor_lightgbm_starts_threads(study_model):
    """On macOS each has its own copy of OpenMP, and their threads would crash."""
    code = f"""
import os, torch
from kbrisk import api
torch.set_num_threads(2)
model = api.load_model({str(study_model)!r})
api.audit({linked_to("Aristotle")}, model)
api.link({LINKED[0]}, model)
before = len(os.listdir("/proc/self/task"))
torch.rand(1 << 20).exp()
print(len(os.listdir("/proc/self/task")) - before)"""
    # Both use one copy here. If torch can still start all its threads, nothing had started them.
    assert int(run_python(code, OMP_NUM_THREADS="2")) >= 1
