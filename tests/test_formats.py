"""Each format of links, from a file, a pipe or memory."""

import datetime
import gzip
import io
import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace as Stand

import numpy as np
import openpyxl
import pandas as pd
import pytest
from small_inputs import (
    HEADER,
    ROW,
    TEXT,
    in_background,
    kilt,
    links,
    only,
    ours,
    write_fixture,  # noqa: F401
)

import kbrisk.datasets
from kbrisk.datasets import formats, jsonl
from kbrisk.datasets.formats import read_input
from kbrisk.datasets.load import read_dataset
from kbrisk.documents import NIL, Document, Mention, load_documents, save_documents
from kbrisk.errors import InputError

PAGE = (Path(__file__).parents[1] / "docs/formats.md").read_text()
ASTRAL = "😀😀 Oslo"
SHAPES = {
    "kbrisk": ours({"entity": "Q585", "confidence": "0.5"}),
    "sheet": ROW,
    "a sheet": {"doc": 1, "text": TEXT, "start": 5, "end": 9, "kb_id": "Q585", "prob": 0.5},
    "REL": {"text": TEXT, "response": [[5, 4, "Oslo", "Q585", 0.5]]},
    "KILT": kilt({"answer": "", "provenance": [{"title": "Q585", "score": 0.5}]}),
    "ELEVANT": {
        "id": 0,
        "text": TEXT,
        "entity_mentions": [{"span": [5, 9], "id": "Q585", "score": 0.5}],
    },
    "Spotlight": {
        "@text": ASTRAL,
        "Resources": [
            {"@URI": "Q585", "@surfaceForm": "Oslo", "@offset": "5", "@similarityScore": "0.5"}
        ],
    },
    "TagMe": {
        "text": ASTRAL,
        "response": {
            "annotations": [{"spot": "Oslo", "start": 5, "end": 9, "title": "Q585", "rho": "0.5"}]
        },
    },
    "WAT": {
        "text": ASTRAL,
        "annotations": [{"start": 5, "end": 9, "id": 7, "title": "Q585", "rho": 0.5}],
    },
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_link_however_it_is_held(write, name):
    record = SHAPES[name]
    for source in [
        record,
        [record],
        pd.DataFrame([record]),
        write("lines.jsonl", record),
        write("array.json", [record]),
        write("indented", json.dumps(record, indent=2)),
        write("wrapped.txt", json.dumps({"documents": [record]}, indent=2)),
    ]:
        read = read_input(source)
        assert name in read.format and not read.warnings
        assert links(source) == [("Oslo", "Q585", None)]
        assert only(source).candidates == {"Q585": 0.5}


def test_the_examples_of_the_docs_are_read(write):
    examples = re.findall(r"```(?:json|csv|text)\n(.*?)```", PAGE, re.DOTALL)
    reads = [read_input(write("example", example)) for example in examples]
    assert len({read.format for read in reads}) == 11
    assert {d.string(m) for read in reads for d in read.documents for m in d.mentions} == {"Paris"}


def test_the_converters_of_the_docs():
    convert = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), convert)
    expected = [("Oslo", "Q585", None), ("Bergen", None, None)]
    spans = [(5, 9, "Q585", "Oslo"), (13, 19, "NIL", "Bergen")]
    output = Stand(text=TEXT, spans=[spans[0], (13, 19, "--NME--", "Bergen")])
    assert links(convert["from_relik"](1, output)) == expected
    output.spans = [(5, 9, "--NME--", "Oslo"), (5, 9, "Q9", "Oslo"), *output.spans]  # windows
    assert links(convert["from_relik"](1, output)) == expected

    def span(start, text, ids):
        top = [(Stand(wikidata_entity_id=id, wikipedia_entity_title="Oslo"), p) for id, p in ids]
        entity, score = top[0] if top else (None, None)
        return Stand(
            start=start,
            ln=len(text),
            text=text,
            predicted_entity=entity,
            entity_linking_model_confidence_score=score,
            top_k_predicted_entities=top or None,
        )

    spans = [span(5, "Oslo", [("Q585", 0.7), ("Q2", 0.2), (None, 0.1)]), span(13, "Bergen", [])]
    record = convert["from_refined"](1, TEXT, spans)
    assert links(record) == expected
    assert read_input(record).documents[0].mentions[0].candidates == {"Q585": 0.7, "Q2": 0.2}


def test_an_unknown_shape_lists_the_known_ones():
    with pytest.raises(InputError, match=r"(?s)'body', 'tags'.*ELEVANT.*ZELDA.*KILT"):
        read_input({"body": "x", "tags": []})
    with pytest.raises(InputError, match="No format is named 'nif'. Use aida, dca"):
        read_input(ROW, format="nif")


def test_a_users_module_is_a_format_for_audits_too(write, monkeypatch, tmp_path):
    write(
        "tagged.py",
        "from kbrisk.documents import Document, Mention\nFIRST_LINE = '#tagged'\n"
        "def read(path, repairs):\n"
        "    yield Document('d', path.read_text(), [Mention(1, 7, entity='Q1')])\n",
    )
    monkeypatch.setattr(kbrisk.datasets, "__path__", [*kbrisk.datasets.__path__, str(tmp_path)])
    assert links(write("a.txt", "#tagged")) == [("tagged", "Q1", None)]
    assert links(write("b.txt", " others"), format="tagged") == [("others", "Q1", None)]
    del sys.modules["kbrisk.datasets.tagged"]


def test_a_data_frame_may_have_numpy_values_and_gaps():
    rows = pd.DataFrame([ROW | {"entity": 17}, ROW | {"entity": np.nan, "score": pd.NA}])
    assert links(rows.set_index("doc")) == [("Oslo", "17", None), ("Oslo", None, None)]
    mention = only(ours({"start": np.int64(5), "entity": "Q1", "score": np.float32(0.5)}))
    assert (mention.start, mention.candidates) == (5, {"Q1": 0.5})


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook(tmp_path):
    path, header = tmp_path / "a.xlsx", [*HEADER.split(","), "Score", "gold"]
    rows = [["My links"], [], header, [4, None, "Oslo", "to", 1984, 0.5, True], [], [4, "a", "B"]]
    workbook(path, notes=[["Read me"]], links=rows)
    assert links(path) == [("Oslo", "1984", "1984"), ("B", None, None)]
    with pytest.raises(InputError, match="'one' and 'two' both hold"):
        read_input(workbook(path, one=rows, two=rows))
    with pytest.raises(InputError, match="line 2: the spreadsheet has made a date of the entity"):
        read_input(workbook(path, one=[header, [4, "", "SEPT2", "", datetime.date(2020, 9, 2)]]))


ARTICLE = {
    "id": 0,
    "text": "New York Mets won in May, said Ann Lee. Later",
    "evaluation_span": [0, 39],
    "entity_mentions": [
        {"span": [0, 8], "id": "Q2", "candidates": ["Q10", "Q2"], "score": 0.5},
        {"span": [0, 13], "id": "Q9"},
        {"span": [14, 17], "id": "Q3"},
        {"span": [21, 24], "id": "Q4"},
        {"span": [31, 38], "id": "<NIL>"},
        {"span": [40, 45], "id": "Q5"},
    ],
    "labels": [
        {"span": [0, 13], "entity_id": "Q1", "name": "Mets"},
        {"span": [0, 8], "entity_id": "<NIL>"},
        {"span": [0, 8], "entity_id": "Q60"},
        {"span": [0, 8], "entity_id": "Q2"},
        {"span": [21, 24], "entity_id": "DATETIME"},
        {"span": [31, 38], "entity_id": "<NO_MAPPING>"},
        {"span": [40, 45], "entity_id": "Q5"},
    ],
}


def test_elevants_gold():
    (document,) = read_input(ARTICLE).documents
    assert [(m.entity, m.gold, m.on_gold_span) for m in document.mentions] == [
        ("Q2", "Q2", True),
        ("Q9", "Q1", True),
        ("Q3", None, False),
        ("Q4", NIL, True),
        (None, NIL, True),
        ("Q5", None, None),
    ]
    first = document.mentions[0]
    assert (first.candidates, first.unranked, document.names) == ({"Q2": 0.5}, ["Q10", "Q2"], {})
    apart = read_input(ARTICLE | {"labels": []}, gold=ARTICLE | {"entity_mentions": []})
    assert apart.documents[0].mentions == document.mentions
    assert read_input(jsonl.as_record(document)).documents[0].mentions == document.mentions


ZELDA = {
    "id": "d",
    "text": TEXT,
    "index": [[5, 9], [13, 19], [23, 99]],
    "wikipedia_titles": ["Oslo", "None", "Rail"],
    "wikipedia_ids": [11, 12, 13],
}


def test_a_study_takes_the_gold_of_elevant_and_zelda(write, caplog, tmp_path):
    caplog.set_level("INFO")
    (document,) = read_dataset([write("e.jsonl", ARTICLE)], [], "elevant", "test", 0)
    assert [(m.gold, m.other_golds) for m in document.mentions] == [("Q1", []), ("Q60", ["Q2"])]
    assert "Only the gold" in caplog.text
    (document,) = read_dataset([write("z.jsonl", ZELDA | {"my": 1})], [], "zelda", "test", 0)
    assert "mention 3: the span 23 to 99" in caplog.text
    save_documents([document], tmp_path / "stored")
    (stored,) = load_documents(tmp_path / "stored")
    assert (stored.wiki, stored.page_ids, stored.extra) == ("enwiki", {"Oslo": 11, "None": 12}, {})


def test_a_study_does_not_drop_predictions_in_silence(write, caplog):
    path = write("a.jsonl", ours({"entity": "Q1", "gold": "Q2"}))
    with pytest.raises(InputError, match="1 mentions have a linker's prediction.*`linkers`"):
        read_dataset([path], [], "jsonl", "test", 0)
    assert read_dataset([path], [], "jsonl", "test", 0, is_linker=True)
    assert read_dataset([write("a.csv", f"{HEADER},gold\nd,a,b,c,Q1,Q2")], [], "sheet", "test", 0)
    assert "the tables are not about them" in caplog.text


def test_gold_from_a_second_file():
    predictions = ours({"entity": "Oslo"}, {"entity": "Q2"})
    read = read_input(predictions, gold=ours({"gold": "Q1"}))
    assert [m.gold for m in read.documents[0].mentions] == ["Q1", None]
    assert "1 of 2 mentions match" in read.notes[-1]
    assert read_input(predictions, gold=ZELDA).documents[0].page_ids["Oslo"] == 11
    assert "overrules" in read_input(ours({"gold": "Q2"}), gold=ours({"gold": "Q1"})).warnings[0]
    assert "entities are taken" in read_input(predictions, gold=predictions).warnings[0]
    for gold, message in [
        (ours({"gold": "Q1"}, id="e"), "share no document id: their first are 'd' and 'e'"),
        (ours({"gold": "Q1"}, text="From Rome"), "no span with the same words"),
        (ours({"entity": "Q1", "score": 1}), 'no mention has a "gold"'),
    ]:
        with pytest.raises(InputError, match=message):
            read_input(predictions, gold=gold)


def test_a_sheet_with_some_of_the_rows_gives_their_gold():
    second = ROW | {"left": "Near"}
    assert [gold for *_, gold in links([ROW, second], gold=second | {"gold": "Q7"})] == [None, "Q7"]


def test_kilt_answers_are_told_apart_or_asked_about():
    gold = kilt({"answer": "Q1", "provenance": [{"title": "Q1"}]}, candidates=["Q3", "Q1"])
    guess = kilt({"answer": "Q2", "provenance": [{"wikipedia_id": "5"}]}, candidates=["Q3", "Q2"])
    for doubtful in (guess, kilt({"answer": "Q2"}), kilt({"answer": "Q2"}, candidates=["Q3"])):
        with pytest.raises(InputError, match="could be the gold or a prediction"):
            read_input(doubtful)
    assert links(gold) == links(gold, format="kilt") == [("Oslo", "Q3", "Q1")]
    scored = {"answer": "Q4", "provenance": [{"title": "Q4", "score": -1}]}
    assert set(links([kilt(scored, id=n) for n in range(20)])) == {("Oslo", "Q4", None)}
    assert links(guess, format="kilt_answers") == [("Oslo", "Q2", None)]
    for source in (guess, {"id": "3", "output": guess["output"]}):
        assert links(source, gold=gold) == [("Oslo", "Q2", "Q1")]
    genre = kilt({"answer": "Q1", "provenance": [{"title": "Q4", "score": -1}]})
    assert links(genre, gold=gold) == [("Oslo", "Q4", "Q1")]
    shifted = gold | {"input": "Off from [START_ENT] Oslo [END_ENT]"}
    assert links(guess, gold=shifted) == [("Oslo", "Q2", "Q1")]


def test_kilt_answers_that_never_leave_their_candidates_are_not_taken_for_gold():
    output = {"answer": "Q1", "provenance": [{"title": "Q1"}]}
    chosen = [kilt(output, id=n, candidates=["Q3", "Q1"]) for n in range(20)]
    with pytest.raises(InputError, match="could be the gold or a prediction"):
        read_input(chosen)
    assert set(links(chosen, format="kilt_answers")) == {("Oslo", "Q1", None)}
    data_set = [*chosen, kilt(output, id=20, candidates=["Q3"])]
    assert set(links(data_set)) == set(links(chosen, format="kilt")) == {("Oslo", "Q3", "Q1")}


@pytest.mark.parametrize("content", [json.dumps(SHAPES["kbrisk"]), f"{HEADER}\nd,a,Oslo,b,Q585"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_read_once(tmp_path, monkeypatch, content, pack):
    os.mkfifo(tmp_path / "pipe")
    in_background(lambda: (tmp_path / "pipe").write_bytes(pack(content.encode())))
    monkeypatch.setattr(sys, "stdin", Stand(buffer=io.BytesIO(pack(content.encode()))))
    assert links(tmp_path / "pipe") == links("-") == [("Oslo", "Q585", None)]


def test_input_past_a_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 1 << 20)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b"{not JSON\n" * 200_000))
    workbook(tmp_path / "a.xlsx", big=[[f"{n}" + "x" * 30_000] for n in range(40)])
    for name in ("a.jsonl.gz", "a.xlsx"):
        with pytest.raises(InputError, match="more than 1 MB"):
            read_input(tmp_path / name)
    monkeypatch.setattr(formats, "MAX_MENTIONS", 1)
    for source in ([ROW, ROW], ours({}, {})):
        with pytest.raises(InputError, match="over 1 mentions"):
            read_input(source)


def test_document_objects_and_arrow_tables_are_read_and_paths_among_documents_are_not():
    document = Document("d", TEXT, [Mention(5, 9, entity="Q585")])
    for source in (document, [document], Stand(to_pylist=lambda: [ROW])):
        assert links(source) == [("Oslo", "Q585", None)]
    with pytest.raises(InputError, match="'a.jsonl' is no dictionary. Give paths"):
        read_input([document, "a.jsonl"])


def test_a_sheet_may_have_offsets_in_place_of_a_context(write):
    path = write("a.csv", "doc,start,end,mention,entity\nd,5,9,Oslo,Q1\nd,13,17,Oslo,Q2")
    read = read_input(path, gold=write("b.csv", "doc,start,end,mention,gold\nd,13,17,Oslo,Q3"))
    assert [(m.start, m.gold) for m in read.documents[0].mentions] == [(5, None), (13, "Q3")]
    assert "no text around its mentions" in read.warnings[0]
    with pytest.raises(InputError, match="no column left, right"):
        read_dataset([path], [], "sheet", "test", 0)


@pytest.mark.parametrize(
    ("column", "cells", "golds"),
    [
        ("gold", ["Q1", "Q7"], ["Q1", "Q7"]),
        ("gold", ["Yes", "no"], ["Q1", NIL]),
        ("verdict", ["TRUE", "Not sure"], ["Q1", None]),
    ],
)
def test_gold_may_be_no_more_than_spans_with_entities_or_verdicts(write, column, cells, golds):
    gold = write("gold.csv", f"doc,start,end,{column}\nd,5,9,{cells[0]}\nd,13,19,{cells[1]}")
    assert [g for *_, g in links(ours({"entity": "Q1"}, {"entity": "Q2"}), gold=gold)] == golds


def test_a_bare_no_is_only_about_the_entity_that_was_judged():
    judged = ours({"entity": "Q1", "gold": "no"}, {"entity": "Q2", "gold": "no"})
    relinked = ours({"entity": "Q1"}, {"entity": "Q3"})
    assert links(relinked, gold=judged) == [("Oslo", "Q1", NIL), ("Bergen", "Q3", None)]
