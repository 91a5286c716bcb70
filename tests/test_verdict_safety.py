"""No command loses a verdict, misreads one, or promises more than the verdicts show."""

import logging
import os
import re
import shutil
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
from helpers import FORMAT2, save, table
from reviewed import LINKS, OTHER, checked, mentions, say, write

from kbrisk import api
from kbrisk.kb.spellings import is_saved_as


@pytest.fixture(autouse=True)
def summaries(caplog):
    caplog.set_level(logging.INFO, "kbrisk")


def sheet(entities, ids=None):
    return [
        {
            "doc": id,
            "left": f"Case {n} took ",
            "mention": f"drug {n}",
            "right": ".",
            "entity": entity,
        }
        for n, (id, entity) in enumerate(zip(ids or map(str, range(99)), entities, strict=False))
    ]


def test_a_filled_in_sample_or_ranking_is_not_replaced(tmp_path):
    links, out = LINKS[:10], tmp_path / "out.csv"
    for command, column in (
        (lambda: api.sample(links, 20, out), "gold"),
        (lambda: api.sample(links, 20, out), "verdict"),
        (lambda: api.audit(links, out=out), "looks ok?"),
    ):
        out.unlink(missing_ok=True)
        command(), command()
        rows = [row | {column: ""} for row in table(out)]
        rows[-1][column] = "yes"
        before = save(rows, out).read_bytes()
        with pytest.raises(api.InputError, match="holds verdicts"):
            command()
        assert out.read_bytes() == before


def test_an_output_that_repeats_the_inputs_verdicts_is_replaced(tmp_path):
    links, out = checked(LINKS[:5]), tmp_path / "out.jsonl"
    for _ in range(2):
        assert len(api.apply(links, links, out)) == 5
    write(out, checked(LINKS[5:7]))
    with pytest.raises(api.InputError, match="holds verdicts"):
        api.apply(links, links, out)


def test_no_name_for_an_input_or_a_stored_part_is_written_to(tmp_path):
    links = write(tmp_path / "links.jsonl", LINKS[:2])
    os.link(links, tmp_path / "other-name.jsonl")
    with pytest.raises(api.InputError, match="the input"):
        api.audit(links, out=tmp_path / "other-name.jsonl")
    kb = shutil.copytree(FORMAT2 / "catalogue-kb", tmp_path / "kb")
    with pytest.raises(api.InputError, match="folder of a knowledge base"):
        api.audit(links, out=kb / "header.json")
    with (tmp_path / "links.jsonl").open() as file:
        command = [sys.executable, "-m", "kbrisk", "audit", "-", "--out", links]
        assert b"the input" in subprocess.run(command, stdin=file, capture_output=True).stderr


def test_a_sheet_does_not_show_how_risky_a_link_is(tmp_path):
    api.sample(LINKS, 200, tmp_path / "sample.csv")
    drawn = [row["drawn"] for row in table(tmp_path / "sample.csv")]
    assert len(set(drawn)) == 200 and len({re.sub(r"^link \w+", "", cell) for cell in drawn}) == 1


def test_links_that_several_files_hold_are_fitted_on_once(caplog):
    labelled = checked(LINKS[:12])
    renamed = [document | {"id": f"again {document['id']}"} for document in labelled[4:]]
    once = api.audit(LINKS[20:25], api.fit(labelled))
    for model in (api.fit([labelled, renamed]), api.fit(LINKS[:12], verdicts=[labelled, labelled])):
        assert api.audit(LINKS[20:25], model) == once
    assert caplog.text.count("Fitted on 120 links") == 3


def test_a_model_of_coin_tosses_says_that_it_is_like_chance(caplog):
    tossed, random = deepcopy(LINKS[:20]), np.random.default_rng(0)
    for _, mention in mentions(tossed):
        mention["gold"] = mention["entity"] if random.random() < 0.7 else "NIL"
    api.audit(LINKS[20:22], api.fit(tossed))
    assert caplog.text.count("not clearly better than chance") == 2
    codes = sheet([f"D{n:06}" for n in range(5)])
    api.audit(codes)
    assert "may be no better than chance" in caplog.text


def test_verdicts_show_that_a_lone_score_is_a_distance(caplog):
    labelled = checked(LINKS[:30])
    for n, (_, mention) in enumerate(mentions(labelled)):
        wrong = mention["score"] > 0.8
        mention |= {"entity": f"D{n:06}", "gold": "NIL" if wrong else f"D{n:06}"}
    judged = api.audit(labelled, api.fit(labelled))
    assert "falls back on the linker's own score, in which low is good" in caplog.text
    assert min(link.score for link in judged[:30]) > 0.8
    links = deepcopy(labelled)
    for _, mention in mentions(links):
        del mention["gold"]
    sample = api.sample(links, 60)
    for _, mention in mentions(sample):
        mention["verdict"] = "wrong" if mention["candidates"][0]["score"] > 0.8 else "right"
    assert min(link.score for link in api.audit(links, verdicts=sample)[:20]) > 0.7
    assert "give --scores lower" in caplog.records[-2].message


def test_a_model_that_turned_its_scores_round_yields_to_the_flag_and_not_to_a_new_scale(caplog):
    def distances(scale, labelled=False):
        rows = sheet([f"D{n:06}" for n in range(99)])
        for n, row in enumerate(rows):
            row["score"] = scale * (n - 49)
            row |= {"verdict": "wrong" if n > 70 else "right"} if labelled else {}
        return rows

    model = api.fit(distances(1, labelled=True))
    for links, scores in ((distances(1), None), (distances(1), "lower"), (distances(50), None)):
        assert min(int(link.doc) for link in api.audit(links, model, scores=scores)[:10]) > 70
    caplog.clear()
    api.fit(distances(1, labelled=True), scores="higher")
    assert "low is good" not in caplog.text


def test_a_sample_alone_fits_the_model_that_it_fits_beside_its_links():
    links = deepcopy(LINKS[:12])
    for _, mention in mentions(links):
        mention["entity_name"] = f"Name {mention['start'] % 7}"
        mention["score"] = -mention["score"]
    sample = checked(api.sample(links, 70, scores="lower"))
    assert len(sample) == 12 and len(mentions(sample)) == 70
    assert all("gold" not in m and "note" not in m for m in sample[0]["unsampled_mentions"])
    beside = api.fit(links, verdicts=sample, scores="lower")
    expected = api.audit(links, beside, scores="lower")
    assert api.audit(links, api.fit(sample), scores="lower") == expected
    sample[0]["unsampled_mentions"] = [{"start": 1}]
    with pytest.raises(api.InputError, match='"unsampled_mentions" is not as kbrisk sample wrote'):
        api.fit(sample)


def test_a_small_samples_model_gives_its_file_probabilities():
    model = api.fit(checked(api.sample(LINKS, 100)))
    assert None not in [link.error_probability for link in api.audit(LINKS, model)]


def test_a_samples_page_holds_no_entity_that_only_another_linker_chose(tmp_path):
    links, other = LINKS[:10], OTHER[:10]
    theirs = {m["entity"] for _, m in mentions(other)} - {m["entity"] for _, m in mentions(links)}
    api.sample(links, 100, html=tmp_path / "sample.html", against=[other])
    api.audit(links, html=tmp_path / "audit.html", against=[other])
    for name, shown in (("sample.html", set()), ("audit.html", theirs)):
        page = (tmp_path / name).read_text()
        assert theirs and {entity for entity in theirs if entity in page} == shown


@pytest.mark.parametrize("command", ["sample", "audit"])
def test_right_confirms_a_link_whose_entity_cell_was_blanked(command, tmp_path):
    links, out = LINKS[:2], tmp_path / "out.csv"
    api.sample(links, 20, out) if command == "sample" else api.audit(links, out=out)
    rows = [row | {"gold": "", "verdict": "right"} for row in table(out)]
    rows[0]["entity"] = ""
    assert api.apply(links, save(rows, out)) == links
    rows[1]["gold"] = "NIL"
    with pytest.raises(api.InputError, match="contradicts the gold"):
        api.apply(links, save(rows, out))


def test_a_repeat_of_a_rejected_link_is_not_accepted():
    links = deepcopy(LINKS)
    for document in links[::30]:
        document["mentions"][0] |= {"entity": "Paris (1)", "score": 0.5}
    sample = checked(api.sample(links, 500, max_error=0.1))
    assert any(mention["entity"] == "Paris (1)" for _, mention in mentions(sample))
    accepted = [j for j in api.audit(links, verdicts=sample, max_error=0.1) if j.accept]
    assert len(accepted) > 800 and all(link.entity != "Paris (1)" for link in accepted)
    assert all(link.checked or link.error_probability <= 0.5 for link in accepted)


def test_a_wrong_span_keeps_its_entity_unless_another_is_given():
    span = {"verdict": "wrong_span"}
    verdicts = say(span, span | {"gold": "NIL"}, span | {"gold": "Else"})
    corrected = api.apply(LINKS[:1], verdicts)[0]["mentions"][:3]
    own = [mention["entity"] for mention in LINKS[0]["mentions"]]
    assert [mention["entity"] for mention in corrected] == [own[0], own[1], "Else"]
    assert {mention["correction"] for mention in corrected} == {"wrong_span"}


@pytest.mark.parametrize(
    ("entities", "remark"),
    [(["Q1", "Q2"], "Paris"), (["D01", "D02"], "Ask Ann"), (["Oslo", "Rome"], "check later")],
)
def test_a_gold_of_another_kind_is_listed_and_settles_nothing(entities, remark, caplog):
    links = sheet(entities)
    verdicts = [links[0] | {"gold": remark}, links[1] | {"gold": entities[0]}]
    assert [row["entity"] for row in api.apply(links, verdicts)] == [entities[0]] * 2
    assert f"the gold {remark!r} is another kind of id" in caplog.text
    assert api.estimate(links, verdicts).unsettled == 1


def test_a_remark_among_titles_is_not_written_as_an_entity():
    golds = ["Looks good", "Wrong city", "Good Friday", "Lima (band)", "Public transport"]
    (document,) = api.apply(LINKS[:1], say(*({"gold": gold} for gold in golds)))
    expected = [mention["entity"] for mention in LINKS[0]["mentions"][:2]] + golds[2:]
    assert [mention["entity"] for mention in document["mentions"][:5]] == expected


def test_a_year_among_titles_is_a_title():
    links = sheet(["Oslo", "3"])
    verdicts = [links[0] | {"gold": "1995"}, links[1] | {"gold": "Third (chord)"}]
    assert [row["entity"] for row in api.apply(links, verdicts)] == ["1995", "Third (chord)"]


def test_a_correction_holds_in_a_list_and_among_rows_of_candidates():
    listed = sheet(["['Q1', 'Q2']"])
    (row,) = api.apply(listed, [listed[0] | {"gold": "Q3"}])
    assert (row["entity"], row["original_entities"]) == ("Q3", "['Q1', 'Q2']")
    (link,) = sheet(["Q1"])
    rows = [link | {"score": 0.9}, link | {"entity": "Q2", "score": 0.5}]
    assert [j.entity for j in api.audit(api.apply(rows, [link | {"gold": "Q3"}]))] == ["Q3"]


def as_a_spreadsheet_saves(cell):
    if cell.isdecimal():
        return f"{int(cell):.5E}" if len(cell) > 11 else str(int(cell))
    return {"SEPT2": "2-Sep", "250.00": "250"}.get(cell, cell)


@pytest.mark.parametrize("column", ["verdict", "gold"])
def test_a_sample_survives_a_spreadsheet(column, tmp_path):
    entities = ["839257031710000018", "00417", "SEPT2", "250.00", "41681838", "TP53"]
    links = sheet(entities, ["007", "1200000000000000001", "1200000000000000002", "a", "b", "5"])
    api.sample(links, 6, tmp_path / "sample.csv")
    rows = [
        {key: as_a_spreadsheet_saves(cell) for key, cell in row.items()}
        for row in table(tmp_path / "sample.csv")
    ]
    rows = [row | {column: row["entity"] if column == "gold" else "right"} for row in rows]
    found = api.estimate(links, save(rows, tmp_path / "checked.csv"))
    assert (found.checked, found.error_rate) == (6, 0)
    assert api.apply(links, tmp_path / "checked.csv") == links


def test_another_number_is_not_taken_for_a_changed_one():
    assert is_saved_as("839257031710000018", "839257031710000000")
    assert not is_saved_as("839257031710000018", "8.39258E+17")
    assert not is_saved_as("00417", "418") and not is_saved_as("417", "0417")


def test_codes_are_compared_with_and_without_their_prefix():
    for ours, theirs in (("MESH:", ""), ("MESH:", "mesh:"), ("", "MESH:")):
        links = sheet([f"{ours}D00{n}" for n in range(4)])
        ids = [f"{theirs}D00{n}" for n in (0, 1, 2, 9)]
        verdicts = [link | {"gold": id} for link, id in zip(links, ids, strict=True)]
        found = api.estimate(links, verdicts, against=sheet(ids))
        assert (found.error_rate, found.against[0]["disputed"]) == (0.25, 1)
        assert api.apply(links, verdicts)[3]["entity"] == f"{ours}D009"
    links = sheet(["MESH:1", "MESH:2"])
    verdicts = [links[0] | {"gold": "OMIM:1"}, links[1] | {"gold": "MESH:2"}]
    assert api.estimate(links, verdicts).error_rate == 0.5


def test_titles_that_look_like_codes_are_names():
    titles = ["U2", "AC/DC", "Apollo_11", "Paris"]
    assert {j.name for j in api.audit(sheet(titles))} == {"U2", "AC/DC", "Apollo 11", "Paris"}


@pytest.mark.parametrize("seed", range(3))
def test_what_should_change_nothing_does_not(seed):
    random = np.random.default_rng(seed)
    links = [LINKS[n] for n in random.choice(len(LINKS), 12, replace=False)]
    prefixed, confirmed = deepcopy(links), deepcopy(links)
    prefix = ("kb:", "https://example.org/entity/", "Our.KB#")[seed]
    for (_, first), (_, second) in zip(mentions(prefixed), mentions(confirmed), strict=True):
        first["entity"] = prefix + first["entity"]
        second["verdict"] = "right"

    def ranking(*arguments, **options):
        return [(j.doc, j.start, j.risk) for j in api.audit(*arguments, **options)]

    assert ranking(prefixed) == ranking(links)
    verdicts = checked(api.sample(links, 60, seed=seed))
    assert ranking(links, verdicts=[verdicts, verdicts]) == ranking(links, verdicts=verdicts)
    assert api.apply(links, confirmed) == links
