"""Links in parts and batches give the results of the whole."""

import csv
import gzip
import json
import random
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kbrisk import api
from kbrisk.audit.examples import located
from kbrisk.audit.report import ranking
from kbrisk.audit.review.plan import Plan, Round, parse_record
from kbrisk.cli import main
from kbrisk.datasets import formats
from kbrisk.datasets.formats import read_input
from kbrisk.errors import InputError
from kbrisk.features import pairs
from kbrisk.io import spool
from kbrisk.io.spool import Spool


def in_small_batches(monkeypatch, rng):
    monkeypatch.setattr(spool, "BLOCK", rng.choice([1, 8000]))
    monkeypatch.setattr(spool, "BLOCKS_IN_MEMORY", rng.choice([1, 3]))
    monkeypatch.setattr(pairs, "MENTIONS_AT_ONCE", rng.randrange(30, 120))


def save(records, path):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(records[0]))
            writer.writeheader()
            writer.writerows(records)
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def save_parts(records, folder, suffix, rng):
    """The first and the last part have one record, from which little can be told."""
    cuts = [0, 1, *sorted(rng.sample(range(2, len(records) - 1), 2)), len(records) - 1, None]
    folder.mkdir()
    (folder / "_SUCCESS").write_text("no links")
    for number, (first, last) in enumerate(pairwise(cuts), 8):
        save(records[first:last], folder / f"part-{number}{suffix}")
    return folder


def example(name):
    with gzip.open(located(f"example:{name}"), "rt") as file:
        return list(map(json.loads, file))


def documents_with_distances(rng):
    """Only some documents have lists, which alone show that low scores are the good ones."""
    documents, links = [], 0
    for number, document in enumerate(example("links")):
        mentions = []
        for old in (mention for mention in document["mentions"] if mention.get("entity")):
            listed = [{"entity": old["entity"], "score": rng.random()}]
            listed += [{"entity": f"Q{rng.randrange(1, 50)}", "score": 1.5}] * (number % 2)
            span = {key: old[key] for key in ("start", "end", "entity")}
            mentions.append(span | {"candidates": listed})
        documents.append(
            {"id": document["id"], "text": document["text"], "mentions": mentions[:25]}
        )
        if (links := links + len(mentions[:25])) > 300:
            return documents


def shuffled_candidate_rows(rng):
    rows = [
        {"doc": d["id"], "text": d["text"], "start": m["start"], "end": m["end"], **candidate}
        for d in documents_with_distances(rng)
        for m in d["mentions"]
        for candidate in m["candidates"]
    ]
    rng.shuffle(rows)
    return [{"distance" if key == "score" else key: c for key, c in row.items()} for row in rows]


def repeated_terms(rng):
    """The ids are codes, as the whole shows. The first alone would be a title."""
    terms = [rng.randrange(120) for _ in range(300)]
    rows = [{"mention": f"term {n}", "entity": f"D{n:06}", "score": rng.random()} for n in terms]
    return [{"mention": "fever", "entity": "Pyrexia", "score": 0.5}, *rows]


def whole_loop(links, other, folder):
    folder.mkdir()
    verdicts = api.sample(links, 120, seed=1, against=other)
    for mention in (mention for document in verdicts for mention in document["mentions"]):
        is_wrong = random.Random(mention["entity"]).random() < 0.15
        mention["gold"] = "NIL" if is_wrong else mention["entity"]
    ranked = folder / "ranked.csv"
    judged = api.audit(links, out=ranked, verdicts=verdicts, against=other, max_error=0.8)
    assert any(own.accept and not own.checked for own in judged)
    assert all(own.error_probability is not None for own in judged)
    corrected = folder / ("corrected" if links.is_dir() else links.name)
    records = api.apply(links, verdicts, corrected, against=other)
    again = read_input(corrected, scores="lower").documents
    assert sum(not m.entity for document in again for m in document.mentions) > 5
    estimate = api.estimate(links, verdicts, against=other)
    return verdicts, judged, ranked.read_bytes(), estimate, records, list(again)


@pytest.mark.parametrize(
    ("seed", "make", "suffix"),
    [
        (0, documents_with_distances, ".jsonl"),
        (1, shuffled_candidate_rows, ".csv"),
        (2, repeated_terms, ".parquet"),
    ],
)
def test_no_result_depends_on_the_parts_or_the_batches(tmp_path, monkeypatch, seed, make, suffix):
    rng = random.Random(seed)
    records = make(rng)
    other = example("other")[::-1] if make is documents_with_distances else None
    whole = whole_loop(save(records, tmp_path / f"links{suffix}"), other, tmp_path / "a")
    in_small_batches(monkeypatch, rng)
    parts = save_parts(records, tmp_path / "parts", suffix, rng)
    for found, wanted in zip(whole_loop(parts, other, tmp_path / "b"), whole, strict=True):
        assert found == wanted
    written = {path.name for path in (tmp_path / "b" / "corrected").iterdir()}
    assert written == {path.name for path in parts.glob("part-*")}


def test_a_model_does_not_depend_on_the_parts_or_the_batches(tmp_path, monkeypatch):
    rng = random.Random(3)
    records = documents_with_distances(rng)
    drawn, gold = api.sample(records, 40), []
    for document in records:
        spans = [{"start": m["start"], "end": m["end"]} for m in document["mentions"][:5]]
        mentions = [span | {"gold": rng.choice(["yes", "no"])} for span in spans]
        gold.append(document | {"mentions": mentions})

    def ranked(links):
        return api.audit(links, api.fit([drawn, links], gold=[gold, gold]))

    whole = ranked(records)
    in_small_batches(monkeypatch, rng)
    assert ranked(save_parts(records, tmp_path / "parts", ".jsonl", rng)) == whole


@pytest.mark.parametrize("seed", range(5))
def test_a_spool_behaves_as_a_list(monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(spool, "BLOCK", rng.randrange(1, 9))
    monkeypatch.setattr(spool, "BLOCKS_IN_MEMORY", rng.randrange(1, 4))
    spooled = Spool(len, ([n] for n in range(90)))
    for item in spooled.changing():
        item.append(-item[0])
    assert spooled[3] == [3, -3]
    spooled.append([90, -90])
    plain, numbers = [[n, -n] for n in range(91)], rng.choices(range(91), k=150)
    assert list(spooled) == plain and spooled[-5::2] == plain[-5::2]
    assert list(spooled.taken(numbers)) == [plain[n] for n in numbers]


def document(id, text="Oslo", entity="Q585"):
    return {"id": id, "text": text, "mentions": [{"start": 0, "end": 4, "entity": entity}]}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_memory_does_not_grow_with_the_text(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(spool, "BLOCKS_IN_MEMORY", 1)
    monkeypatch.setattr(pairs, "MENTIONS_AT_ONCE", 200)
    monkeypatch.setattr(formats, "_SEARCHED", 1)
    texts = [f"Oslo {number} " + "x" * 50_000 for number in range(140)]
    verdict = document(0, texts[0])
    verdict["mentions"][0]["gold"] = "Q1"

    def peak(count):
        records = [document(n, text) for n, text in enumerate(texts[:count])]
        rows = [{"doc": r["id"], "text": r["text"]} | r["mentions"][0] for r in records]
        links = save(records if suffix == ".jsonl" else rows, tmp_path / f"{count}{suffix}")
        tracemalloc.start()
        api.audit(links, out=tmp_path / f"ranked {count}.csv", collect=False)
        api.apply(links, verdict, tmp_path / f"corrected {count}{suffix}", collect=False)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(39)  # which imports, compiles and fills caches
    assert peak(140) - peak(40) < 0.1 * 100 * len(texts[0])


def test_the_command_takes_several_files_and_gives_them_back_byte_for_byte(tmp_path, capsys):
    files = [save([document(n)], tmp_path / f"{n}.jsonl") for n in range(2)]
    files.append(save([], tmp_path / "empty.jsonl"))
    verdicts = save([{"doc": 1, "start": 0, "end": 4, "gold": "Q585"}], tmp_path / "v.csv")
    command = ["apply", *map(str, files), "--verdicts", str(verdicts), "--out", f"{tmp_path}/out"]
    assert main(command) == 0
    assert all((tmp_path / "out" / file.name).read_bytes() == file.read_bytes() for file in files)
    assert main(command) == 1
    assert "Name a new folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (document("d"), document("d"), r"b.jsonl, line 1: the id 'd' is already used at .*a.jsonl"),
        (document("d"), {"mention": "Oslo", "entity": "Q1"}, "Give files of one format"),
        ({"mention": "a", "entity": "Q1"}, {"mention": "a", "prediction": "Q1"}, "all parts"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(tmp_path, first, second, message):
    with pytest.raises(InputError, match=message):
        read_input([save([first], tmp_path / "a.jsonl"), save([second], tmp_path / "b.jsonl")])


def test_a_folder_is_kept_from_outputs_and_repeats_and_is_held_to_the_limit(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="holds no file"):
        api.audit(tmp_path)
    files = [save([document(n)], tmp_path / f"{n}.parquet") for n in range(2)]
    with pytest.raises(InputError, match="would be read as a part"):
        api.audit(tmp_path, out=tmp_path / "ranked.csv")
    with pytest.raises(InputError, match="given twice"):
        api.audit([tmp_path, files[0]])
    monkeypatch.setattr(formats, "MAX_MENTIONS", 1)
    monkeypatch.setattr(formats, "_from_part", None)  # nothing is parsed
    with pytest.raises(InputError, match="over 1 mentions"):
        api.audit(tmp_path)


def test_a_sample_of_the_most_links_is_found_again():
    plan = Plan("a", "b", formats.MAX_MENTIONS, 1)
    plan = replace(plan, rounds=(Round(0, (400,)),))
    assert parse_record(plan.record(0)) == (plan, 0)


@pytest.mark.parametrize(("limit", "value"), [("_PAGE_LINKS", 2), ("_PAGE_TEXT", 20)])
def test_the_page_lists_the_riskiest_links_and_counts_the_rest(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(ranking, limit, value)
    records = [document(n, f"Oslo {n}{n}{n}", "Oslo" if n % 2 else "Bergen") for n in range(5)]
    ranked = api.audit(records, html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert [f"Oslo {own.doc * 3}" in page for own in ranked] == [True] * 2 + [False] * 3
    assert "3 more are left out" in page
