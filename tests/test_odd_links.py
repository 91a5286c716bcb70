"""Files in which a cell is not one id, or a row is not one link."""

import pytest
from small_inputs import HEADER, ROW, kilt, links, only, ours, write_fixture  # noqa: F401

from kbrisk.datasets.formats import read_input
from kbrisk.documents import NIL
from kbrisk.errors import InputError


def rows(entities, **more):
    return [
        ROW | {"doc": f"d{n}", "mention": f"w{n}", "entity": entity} | more
        for n, entity in enumerate(entities)
    ]


@pytest.mark.parametrize(
    "cell",
    [["Q1", "Q2"], '["Q1", "Q2"]', "['Q1', 'Q2']", "['Q1' 'Q2']", "('Q1', 'Q2')", "[Q1, Q2]",
     'c("Q1", "Q2")', "{Q1,Q2}", "{'Q1', 'Q2'}", "[np.str_('Q1'), np.str_('Q2')]"],
)  # fmt: skip
def test_a_list_of_entities_is_a_link_with_candidates_and_any_listed_gold_is_right(cell):
    for source in (ROW | {"entity": cell}, ours({"entity": cell, "score": 0.5})):
        assert (only(source).entity, only(source).candidates) == ("Q1", {"Q1": 0.5, "Q2": None})
    for fields, gold in (({"entity": "Q2"}, "Q2"), ({"entity": "Q3"}, "Q1")):
        for source in (ROW | fields | {"gold": cell}, ours(fields | {"gold": cell})):
            assert only(source).gold == gold
            assert {gold, *only(source).other_golds} == {"Q1", "Q2"}


@pytest.mark.parametrize("cell", [[], "[]", "{}", "character(0)", "['NIL', 'Q2']"])
def test_an_empty_list_is_an_abstention(cell):
    assert only(ROW | {"entity": cell}).entity is None
    assert only(ours({"entity": cell})).entity is None


def test_a_list_may_bring_its_scores():
    for cells in (
        {"entity": "[('Q1', 0.75), ('Q2', 0.5)]", "score": ""},
        {"entity": "['Q1', 'Q2']", "score": "[0.75, 0.5]"},
    ):
        assert only(ROW | cells).candidates == {"Q1": 0.75, "Q2": 0.5}
    with pytest.raises(InputError, match="record 1: 2 entities have 1 scores"):
        read_input(ROW | {"entity": "['Q1', 'Q2']", "score": "[0.75]"})


@pytest.mark.parametrize("title", ["[REC]", "(1984)", "( )", "Oslo (band)", "(486958) Arrokoth"])
def test_a_title_with_brackets_is_no_list(title):
    assert links(ROW | {"entity": title, "gold": title}) == [("Oslo", title, title)]


@pytest.mark.parametrize("joined", ["Q1|Q2", "Q1; Q2", "Q1,Q2", "Q1+Q2"])
def test_joined_codes_are_a_list(joined):
    assert links(ROW | {"entity": "Q2", "gold": joined}) == [("Oslo", "Q2", "Q2")]
    assert only(ROW | {"entity": joined}).candidates == {"Q1": 0.5, "Q2": None}


@pytest.mark.parametrize("id", ["Paris, Texas", "2,4-D", "c|SUB|G|12|A", "1+1"])
def test_other_ids_with_such_marks_are_whole(id):
    assert links(ROW | {"entity": id, "gold": id}) == [("Oslo", id, id)]


@pytest.mark.parametrize("stray", ["0", "_"])  # HIPE writes the second
def test_a_placeholder_among_codes_is_an_abstention(stray):
    ids = [f"Q{n}" for n in "12345"]
    assert [entity for _, entity, _ in links(rows([stray, *ids]))] == [None, *ids]


def test_what_may_be_an_id_stays_one_with_a_warning():
    for ids, stray in ((list("12345"), "0"), ([f"Q{n}" for n in "12345"], "timeout")):
        read = read_input(rows([stray, stray, *ids]))
        assert read.documents[0].mentions[0].entity == stray
        assert f"{stray!r} is unlike the other ids" in read.warnings[0]
    assert links([ROW | {"mention": "0", "entity": "0"}, *rows(["Oslo"])])[0] == ("0", "0", None)


def test_prodigys_ambiguous_is_unsure():
    unsure = only(ROW | {"gold": "NIL_ambiguous"})
    assert (unsure.gold, unsure.extra) == (None, {"verdict": "unsure"})
    assert only(ROW | {"gold": "NIL_otherLink"}).gold == NIL


@pytest.mark.parametrize(
    ("columns", "cells", "scores"),
    [
        ("score", ["0.25", "0.75", "0.5"], [0.25, 0.75, 0.5]),
        ("distance", ["3", "1", "2"], [-3, -1, -2]),
        ("rank", ["3", "1", "2"], [None] * 3),
        ("rank,score", ["3,3", "1,1", "2,2"], [-3, -1, -2]),
    ],
)
@pytest.mark.parametrize(
    ("header", "place"),
    [(HEADER, "From,Oslo,to"), ("doc,text,start,end,entity", "From Oslo to,5,9")],
)
def test_a_row_for_each_candidate(write, header, place, columns, cells, scores):
    lines = [f"{d},{place},Q{n + 1},{cell},Q3" for n, cell in enumerate(cells) for d in "ab"]
    path = write("a.csv", "\n".join([f"{header},{columns},gold", *lines]))
    assert links(path) == [("Oslo", "Q2", "Q3")] * 2
    read = read_input(path, keep_records=True)
    link = read.documents[0].mentions[0]
    assert link.candidates == dict(zip(["Q1", "Q2", "Q3"], scores, strict=True))
    assert read.originals[0].records[link.written[0][1]]["entity"] == "Q2"


def test_a_repeated_sentence_is_no_list_of_candidates():
    assert len(links([ROW, ROW | {"score": 0.25}])) == 2
    mixed = [ROW, ROW | {"entity": "Q2", "score": 0.25}, *rows(["Q3", "Q4", "Q5"])]
    assert len(links(mixed)) == 5
    assert "record 2: is read as another link" in read_input(mixed).warnings[0]


def test_a_verdict_on_a_candidate_other_than_the_link_is_refused():
    with pytest.raises(InputError, match="record 2: has a gold, but the row of"):
        read_input([ROW, ROW | {"entity": "Q2", "score": 0.25, "gold": "yes"}])


@pytest.mark.parametrize("output", [{"answer": "", "provenance": []}, {"answer": ""}, {}])
def test_genre_without_an_answer_abstains(output):
    answered = kilt({"answer": "", "provenance": [{"title": "Oslo", "score": -1}]}, id=1)
    assert links([answered, kilt(output, candidates=["Oslo (band)"])]) == [
        ("Oslo", "Oslo", None),
        ("Oslo", None, None),
    ]


@pytest.mark.parametrize("totals", ["Total,,,,,1.5", ",,,,Sum:,1.5", "Grand total,2"])
def test_a_row_of_totals_is_no_mention_and_is_kept_for_writing_back(write, totals):
    path = write("a.csv", f"{HEADER},score\nTotal,,Total,,154037,0.5\n{totals}")
    assert links(path) == [("Total", "154037", None)]
    assert len(read_input(path, keep_records=True).originals[0].records) == 2


@pytest.mark.parametrize(
    ("start", "end"),
    [("1,000", "1,004"), ("1.000", "1.004"), ("1\xa0000", "1\xa0004"), ("1000,00", "1004,00")],
)
def test_offsets_as_a_spreadsheet_formats_them(write, start, end):
    text = "Rome".ljust(1000) + "Oslo"
    path = write("a.csv", f"doc;text;start;end;entity\nd;{text};0;4;Q1\nd;;{start};{end};Q2")
    assert links(path) == [("Rome", "Q1", None), ("Oslo", "Q2", None)]


def test_thousands_in_ids_and_scores():
    assert only(ROW | {"entity": "1,017", "score": "1,250.5"}).candidates == {"1017": 1250.5}
    assert only(ROW | {"score": "1.250,5"}).candidates == {"Q585": 1250.5}
    assert links(rows(["123,456", "7157"]))[0][1] == "123,456"
    assert "separates thousands" in read_input(ROW | {"entity": "1.017"}).warnings[0]


def test_decomposed_accents_keep_a_sheets_offsets():
    assert only(ROW | {"mention": "Zu\u0308rich", "start": 50, "end": 56}).start == 50


@pytest.mark.parametrize("content", ["<collection><document/></collection>", "A title\n"])
def test_a_file_in_an_unknown_format_is_told_which_there_are(write, content):
    with pytest.raises(InputError, match=r"(?s)a.txt: no line.*ELEVANT.*a sheet.*aida"):
        read_input(write("a.txt", content))


def test_an_error_spells_out_what_a_terminal_would_obey():
    assert str(InputError("document a\x1b[2J\rb:\n  é")) == "document a\\x1b[2J\\rb:\n  é"
