"""Each way in which a file of links could be misread in silence."""

import numpy as np
import pandas as pd
import pytest
from small_inputs import (
    HEADER,
    ROW,
    TEXT,
    kilt,
    links,
    only,
    ours,
    write_fixture,  # noqa: F401
)

from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_input
from kbrisk.datasets.matching import stated_span
from kbrisk.documents import NIL
from kbrisk.errors import InputError
from kbrisk.io.csv_output import write_columns


@pytest.mark.parametrize(
    ("text", "start", "end", "cause"),
    [
        ("😀 in Oslo now", 6, 10, "UTF-16"),
        ("été à Oslo now", 9, 13, "bytes"),
        ("in Oslo now", 3, 6, "inclusive"),
        ("a\nb\nOslo now", 6, 10, "line ends"),
        ("a\r\nb\r\nOslo now", 4, 8, "line ends"),
    ],
)
def test_a_shifted_span_is_refused_with_its_cause(text, start, end, cause):
    def documents(**stated):
        return [ours({"start": start, "end": end, **stated}, text=text, id=n) for n in range(2)]

    for key in ("mention", "text", "surface_form"):
        with pytest.raises(InputError, match=f"record 1, mention 1.*{cause}.*2 of 2"):
            read_input(documents(**{key: "Oslo"}))
    with pytest.raises(InputError, match="2 of 2 spans cut a word, such as"):
        read_input(documents())


def test_a_few_spans_may_cut_a_word_unless_a_miscount_explains_them():
    def documents(text, start, end):
        odd = [ours({"start": start, "end": end}, text=text, id=n) for n in range(2)]
        return odd + [ours({}, {}, id=n) for n in range(2, 30)]

    read = read_input(documents("An Austrian", 3, 10))
    assert not read.warnings and read.notes[0].startswith("2 of 58 spans cut a word")
    shifted = documents("😀 in Oslo now", 6, 10)
    with pytest.raises(InputError, match="2 of 58 spans cut a word.*UTF-16"):
        read_input(shifted)
    assert len(links(shifted, skip_bad_spans=True)) == 56
    assert len(links(shifted, holds_verdicts=True)) == 58


def test_bad_spans_can_be_skipped_and_counted():
    record = ours({"entity": "Q1", "text": "OSLO"}, {"text": "Rome"})
    record["mentions"] += [{"start": 5, "end": 9}, {"start": 5, "end": 99}]
    assert links(record, skip_bad_spans=True) == [("Oslo", "Q1", None)]
    assert read_input(record, skip_bad_spans=True).notes == ["Bad spans skipped: 3 of 4."]


def test_a_script_without_spaces_has_no_words_to_cut():
    assert not read_input(ours({}, text="他们昨天从奥斯陆市出发")).warnings


@pytest.mark.parametrize(
    "written",
    [None, "", " ", "NIL", "nil", "NIL0042", "<NO_MAPPING>", "--NME--", "NA", "None", "nan", -1,
     "http://aksw.org/notInWiki/Oslo", np.nan, "NIL_cluster_3", "Not in KB",
     "https://www.wikidata.org/entity/None", "https://en.wikipedia.org/wiki/"],
)  # fmt: skip
def test_an_abstention_is_no_link_to_the_next_candidate(written):
    rival = {"entity": "Q2", "score": 0.1}
    assert only(ours({"entity": written, "candidates": [rival]})).entity is None
    mention = only(ours({"candidates": [rival, {"entity": written, "score": 0.9}]}))
    assert (mention.entity, mention.candidates) == (None, {"Q2": 0.1})
    pages = [
        {"title": None if written == -1 else written, "score": -1},
        {"title": "B", "score": -2},
    ]
    assert only(kilt({"provenance": pages})).entity is None


@pytest.mark.parametrize("title", ["Nil", "None", "NaN", "NA", "Null"])
def test_a_title_that_looks_like_an_abstention_is_one_for_its_own_word(title):
    row = ROW | {"mention": f"le {title}", "entity": title, "gold": title}
    assert links(row) == [(f"le {title}", title, title)]
    assert only(ROW | {"entity": f"{title.upper()}_(band)"}).entity


def test_gold_that_names_no_entity():
    golds = ["NA", "n.a.", "", "nil", "--NME--", "NIL.", "ＮＩＬ"]
    read = links([ROW | {"gold": gold} for gold in golds])
    assert [gold for *_, gold in read] == [None, None, None, NIL, NIL, NIL, NIL]
    unclear = read_input(ROW | {"gold": "None"})
    assert unclear.documents[0].mentions[0].gold is None
    assert "record 1: the gold 'None' could mean" in unclear.warnings[0]


@pytest.mark.parametrize(
    ("yes", "no"), [("Yes.", "ＮＯ"), (True, False), (1, 0), ("correct", "wrong")]
)
def test_gold_as_yes_and_no(yes, no):
    read = read_input(ours({"entity": "Q1", "gold": yes}, {"entity": "Q2", "gold": no}))
    right, wrong = read.documents[0].mentions
    assert (right.gold, wrong.gold, wrong.extra) == ("Q1", NIL, {"verdict": "wrong"})
    assert "verdicts" in read.notes[0]


def test_yes_among_entities_is_a_verdict_unless_it_is_the_band():
    other = ROW | {"gold": "Q2"}
    for word in ("Yes", "same", "accept", "✓"):
        assert links([ROW | {"gold": word}, other])[0][2] == "Q585"
    assert links([ROW | {"gold": "Yes", "mention": "Yes"}, other])[0] == ("Yes", "Q585", "Yes")


def test_scores_as_linkers_write_them():
    listed = [["Q1", "0.25"], {"entity": "Q2", "confidence": 1}, ["Q3", -np.inf], "Q4", None]
    mention = only(ours({"candidates": listed, "prob": 1, "logit": 2}))
    assert (mention.entity, mention.candidates) == ("Q2", {"Q1": 0.25, "Q2": 1, "Q4": None})
    for score in (10**400, np.inf, True):
        with pytest.raises(InputError, match="mention 1: the score is"):
            read_input(ours({"entity": "Q1", "score": score}))


def test_column_synonyms_are_named_and_never_guessed_between(write):
    header = "Doc ID,context_left,Surface Form,context_right,Prediction,Confidence"
    path = write("a.csv", f"{header}\nd,a,b,c,Q1,0.5")
    assert only(path).candidates == {"Q1": 0.5}
    assert "The score is read from 'Confidence'." in read_input(path).notes
    path = write("a.csv", f"{header},prob\nd,a,b,c,Q1,0.5,1")
    assert not only(path).candidates
    assert "'Confidence' and 'prob' could both be the score" in read_input(path).warnings[0]
    with pytest.raises(InputError, match="'Prediction' and 'qid' could both be the entity"):
        read_input(write("a.csv", f"{header},qid\nd,a,b,c,Q1,0.5,Q2"))
    for source in (write("a.csv", f"{HEADER},fit\nd,a,b,c,Q1,0.5"), ours({"fit": 0.5})):
        assert "No score is read. If one is in 'fit'" in read_input(source).notes[0]


def test_a_synonym_that_means_something_else_does_not_stop_the_reading():
    row = {key: ROW[key] for key in HEADER.split(",")} | {"confidence": "high"}
    for source in (row, ours({"entity": "Q585", "confidence": "high"})):
        assert links(source) == [("Oslo", "Q585", None)]
        assert "1 values of 'confidence' are not used" in read_input(source).warnings[0]


@pytest.mark.parametrize(
    "id", ["C#", "iPhone", "sku_12#a", "007", "https://x.org/wiki/Why?", "a%20b"]
)
def test_an_id_is_kept_as_written(write, id):
    for source in (
        ours({"gold": id, "candidates": [{"entity": id, "score": 0.5}]}),
        write("a.csv", f"{HEADER},gold\nd,a,Oslo,b,{id},{id}"),
        kilt({"answer": id, "provenance": [{"title": id, "score": -1}]}),
    ):
        assert links(source) == [("Oslo", id, id)]


@pytest.mark.parametrize(
    "fields",
    [
        {"candidates": {"Q1": 0.25, "Q2": 0.75}},
        {"candidates": ["Q1", "Q2"], "scores": ["0.25", "0.75"]},
        {"candidates": [("Q1", 0.25), ("Q2", 0.75)]},
    ],
)
def test_candidates_as_linkers_and_pandas_list_them(tmp_path, fields):
    frame = pd.DataFrame([ROW | {"entity": "Q2"} | fields])
    frame.to_csv(tmp_path / "a.csv")
    for source in (ours(fields), frame, tmp_path / "a.csv"):
        assert (only(source).entity, only(source).candidates) == ("Q2", {"Q1": 0.25, "Q2": 0.75})
    assert "'candidates' are not used" in read_input(ROW | {"candidates": "Q1 Q2"}).warnings[0]


def test_what_pandas_r_and_excel_do_to_ids(write, tmp_path):
    rows = [ROW | {"entity": 7, "gold": 7}, ROW | {"entity": 8, "gold": None}]
    pd.DataFrame(rows).to_csv(tmp_path / "pandas.csv")
    assert links(tmp_path / "pandas.csv") == [("Oslo", "7", "7"), ("Oslo", "8", None)]
    assert only(write("codes.csv", f"{HEADER}\nd,a,b,c,250.0")).entity == "250.0"
    r = HEADER.replace(",", "\t") + '\n"d"\t"a"\t"b"\t"c"\t"\\"Heroes\\" (album)"'
    assert only(write("r.tsv", r)).entity == '"Heroes" (album)'
    with pytest.raises(InputError, match="From R, write no row names"):
        read_input(write("r.csv", f'{HEADER}\n"1",d,a,b,c,Q1'))
    for lost in ("#NAME?", "1.23457E+11"):
        path = write("excel.csv", f"{HEADER},gold\nd,a,b,c,Q1,{lost}")
        assert only(path).gold is None
        assert f"line 2: a spreadsheet has made '{lost}'" in read_input(path).warnings[0]


def test_verdicts_and_how_a_link_was_drawn_arrive_unchanged(write):
    review = {"verdict": "wrong_span", "drawn": "-1;seed=0"}
    text = f"{HEADER},start,end,Verdict,drawn\nd,From,Oslo,to,Q1,5,9,wrong_span,'-1;seed=0"
    assert only(ours(review)).extra == review
    assert only(write("a.csv", text)).extra == review | {"start": 5, "end": 9}
    joined = only(ours({"entity": "Q1"}), gold=ours(review | {"gold": "Q2"}))
    assert (joined.gold, joined.extra) == ("Q2", review)
    typed = only(ROW | {"gold": "Not a mention"})
    assert (typed.gold, typed.extra) == (None, {"verdict": "not_a_mention"})


def test_link_needs_no_entity_column(write):
    path = write("a.csv", "doc,left,mention,right\nd,From,Oslo,to")
    assert links(path, need_entities=False) == [("Oslo", None, None)]


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ('d\t"Go\tA\tb\tE\nd\tc\tB\td\tE\nd\tthere"\tC\tf\tE', '"Go A b\nc B d\nthere"C f'),
        ('d\t"Go\tA\tnow," she said\tE', '"Go A now," she said'),
        ('d\t"Go\tA\tnow"\tE', '"Go A now"'),
        ('"d"\t"a\tb ""c"" d"\t"A"\t"x\ny"\t"E"', 'a\tb "c" d A x\ny'),
    ],
)
def test_tsv_with_and_without_quoting(write, rows, text):
    (document,) = read_input(write("a.tsv", HEADER.replace(",", "\t") + "\n" + rows)).documents
    assert document.text == text


def test_a_quote_that_swallows_rows_of_a_csv_is_refused(write):
    with pytest.raises(InputError, match="line 2: a quote joins 2 lines"):
        read_input(write("a.csv", f'{HEADER}\nd,"Go,A,b,E\nd,there",C,f,E'))


def test_a_ranking_reads_back_with_its_offsets_and_scores(tmp_path):
    text = "x" * 40 + ' Off to New York, "then" =Oslo , by rail ' + "y" * 40
    rows = []
    for string in ("=Oslo", "New York", "York", "rail"):
        start, end = text.index(string), text.index(string) + len(string)
        sides = {"left": "…" + text[start - 7 : start], "right": text[end : end + 9] + "…"}
        rows.append(ROW | sides | {"start": start, "end": end, "mention": string, "score": -1 / 3})
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    write_columns(columns, tmp_path / "ranked.csv", "utf-8-sig", ["score"])
    read = read_input(tmp_path / "ranked.csv")
    (document,) = read.documents
    assert not read.warnings
    for row, mention in zip(rows, document.mentions, strict=True):
        assert (mention.start, mention.end) == (row["start"], row["end"])
        assert document.sides(mention, 99) == (row["left"][1:], row["right"][:-1])
        assert mention.candidates == {"Q585": -1 / 3}


@pytest.mark.parametrize("spans", [[(1, 2)], [(5, 9), (5, 9)], [(10**12, 10**12 + 4)], [("a", "")]])
def test_a_sheets_offsets_that_do_not_fit_are_warned_about(spans):
    read = read_input([ROW | {"start": start, "end": end} for start, end in spans])
    assert "start and end do not fit" in read.warnings[0]
    assert read.documents[0].text.startswith("From Oslo to")
    if spans[0][1]:
        assert [stated_span(mention) for mention in read.documents[0].mentions] == spans


def test_the_users_keys_and_the_type_of_an_id_come_back():
    candidates = [{"entity": "Q1", "score": 0.5, "name": "Oslo", "via": ["alias"]}]
    record = ours({"entity": "Q1", "candidates": candidates, "my_id": 7}, id=7)
    record |= {"source": {"page": None}, "split": "test"}
    (document,) = read_input(record).documents
    assert (document.id, document.names) == ("7", {"Q1": "Oslo"})
    assert jsonl.as_record(document) == record


def test_keys_of_ours_that_hold_something_else_are_the_users_own():
    record = ours({"entity": "Q1", "context": "From Oslo"}) | {"split": 3}
    assert jsonl.as_record(read_input(record).documents[0]) == record


def test_an_entity_that_is_left_out_where_others_have_one_is_refused():
    listed = {"candidates": ["Q2"]}
    assert not read_input(ours(listed, listed)).warnings
    with pytest.raises(InputError, match='mention 2: no entity is stated.*"entity": null'):
        read_input(ours(listed | {"entity": "Q2"}, listed))


def test_a_verdict_is_spelt_in_one_way_and_gives_the_gold():
    typed = ["UNSURE", "Wrong span.", "y", "No", "later"]
    (document,) = read_input([ROW | {"verdict": word} for word in typed]).documents
    assert [(m.extra["verdict"], m.gold) for m in document.mentions] == [
        ("unsure", None),
        ("wrong_span", None),
        ("right", "Q585"),
        ("wrong", NIL),
        ("later", None),
    ]


def test_a_space_after_each_separator_shifts_no_offset(write):
    rows = [
        "doc, text, start, end, entity",
        f"d, {TEXT}, 5, 9, Q1",
        'e, "To,\nso, Oslo", 8, 12, Q2',
    ]
    assert links(write("a.csv", "\n".join(rows))) == [("Oslo", "Q1", None), ("Oslo", "Q2", None)]


def test_utf16_without_its_mark_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text(f"{HEADER}\nd,a,Oslo,b,Q1", "utf-16-le")
    with pytest.raises(InputError, match="line 1: not UTF-8"):
        read_input(tmp_path / "a.csv")


def test_skipping_every_span_says_why_nothing_is_left():
    with pytest.raises(InputError, match="no mention is left.*not 'Rome'.*1 of 1"):
        read_input(ours({"mention": "Rome"}), skip_bad_spans=True)


def test_usual_departures_from_our_json_are_read():
    listed = [{"id": id, "score": score} for id, score in [("Q1", 0.1), ("Q2", 0.5), ("Q1", 0.9)]]
    first = {"doc_id": 4, "text": TEXT, "mentions": [{"start": 5, "end": 9, "Candidates": listed}]}
    linked, empty = read_input([first, {"id": 5, "text": "", "mentions": None}]).documents
    assert (linked.id, empty.mentions) == ("4", [])
    assert linked.mentions[0].candidates == {"Q1": 0.9, "Q2": 0.5}
    with pytest.raises(InputError, match='"entity" is missing'):
        read_input(ours({"candidates": [{"id": 1, "title": "Oslo"}]}))
