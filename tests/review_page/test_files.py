"""Verdicts on their way in and out: exports, imports, and those of version 0.1's page."""

import gzip
import json

import pytest
from helpers import FORMAT1, FORMAT2, write
from pages import in_chromium_only, numbered, verdicts, write_page

from kbrisk import api
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_documents, read_input

slow = pytest.mark.slow

OLD_INPUT = [
    {
        "id": 7,
        "text": "Paris met C# at the café.",
        "mentions": [
            {
                "start": 0,
                "end": 5,
                "entity": "Paris_Hilton",
                "candidates": [
                    {"entity": "Paris_Hilton", "score": 1},
                    {"entity": "paris_(mythology)", "score": 0.5},
                ],
            },
            {"start": 10, "end": 12, "entity": "C#", "score": 0.25},
            {"start": 20, "end": 24, "entity": "https://en.wikipedia.org/wiki/Caf%C3%A9"},
        ],
    },
    {
        "id": "b",
        "text": "An iPhone, a Mac.",
        "mentions": [
            {"start": 3, "end": 9, "entity": "iPhone"},
            {"start": 13, "end": 16, "entity": "Mac"},
        ],
    },
]
OLD_FINGERPRINTS = ["a46e8435a6d0919a", "a25088173b5bdcb2"]  # of numbered(2), in format 2
# What version 0.1's page stored for that input, and what it means.
OLD_KEY = "kbrisk-4665f4259d970673"
OLD_GOLDS = {"0,0": "Paris (mythology)", "0,1": "C", "0,2": "Café", "1,0": "nil"}
OLD_VERDICTS = {
    "Paris": "paris_(mythology)",
    "C#": "C#",
    "café": "https://en.wikipedia.org/wiki/Caf%C3%A9",
    "iPhone": "NIL",
}


@slow
def test_a_verdict_replaces_the_files_own(browser, tmp_path):
    mentions = [{"start": n, "end": n + 1, "entity": "E", "truth": "G"} for n in (0, 2, 4)]
    documents = read_input([{"id": "d", "text": "a b c", "mentions": mentions}]).documents
    browser.open(write_page(tmp_path, documents))
    assert "from the file" in browser.text("#verdict")
    browser.keys("q", "kka")
    golds = [mention.gold for mention in read_documents(browser.export())[0].mentions]
    assert golds == [None, "E", "G"]


@slow
def test_verdicts_follow_their_links_into_a_new_audit(browser, tmp_path):
    documents = numbered(4)
    browser.open(write_page(tmp_path, documents))
    browser.keys("axaa")
    documents[2].text += " Changed."
    documents[3].mentions[0].entity = "O3"
    browser.open(write_page(tmp_path, numbered(1, first=9) + documents[::-1]))
    assert verdicts(browser) == {"w0": "E0", "w1": "wrong"}


@slow
def test_an_import_lists_conflicts_and_strangers_and_can_be_undone(browser, tmp_path):
    theirs = numbered(6)
    for document, gold in zip(theirs, ["E0", "O1", "O2", None, "E4", "E5"], strict=True):
        document.mentions[0].gold = gold
    theirs[0].mentions[0].extra["verdict"] = "right"
    theirs[3].mentions[0].extra["verdict"] = "unsure"
    theirs[4].text += " Changed."
    browser.open(write_page(tmp_path, numbered(5)))
    browser.keys("aa")
    report = browser.import_file(write(theirs, tmp_path / "theirs.jsonl"))
    for part in (
        "Imported 2 verdicts",
        "here: 1",
        "In conflict: 1",
        "text differs",
        "no such document",
    ):
        assert part in report
    assert verdicts(browser) == {"w0": "E0", "w1": "E1", "w2": "O2", "w3": "unsure"}
    browser.keys("u")
    assert browser.text("#status") == "2 of 5 checked: 2 right"

    with (tmp_path / "theirs.jsonl").open("a") as file:
        file.write('{"id": "cut')
    assert "theirs.jsonl, line 7: not JSON" in browser.import_file(tmp_path / "theirs.jsonl")
    assert browser.text("#status").startswith("2 of")


@slow
def test_what_the_page_of_format_2_stored_and_exported_opens_whole(browser, tmp_path):
    documents = numbered(2)
    browser.open(write_page(tmp_path, documents))
    stored = {
        f"kbrisk:link:{OLD_FINGERPRINTS[0]}:0:2:E0": '{"gold":"NIL","verdict":"wrong_span"}',
        f"kbrisk:link:{OLD_FINGERPRINTS[1]}:0:2:E1": "null",
    }
    browser.run("Object.assign(localStorage, arguments[0])", stored)
    browser.driver.refresh()
    assert verdicts(browser) == {"w0": "wrong_span"}

    export = tmp_path / "export.jsonl"
    export.write_bytes(gzip.decompress((FORMAT2 / "export.jsonl.gz").read_bytes()))
    links = FORMAT2 / "links.jsonl.gz"
    browser.open(write_page(tmp_path, read_documents(links)))
    assert "Imported 19 verdicts" in browser.import_file(export)
    assert api.estimate(links, browser.export()) == api.estimate(links, export)


@slow
def test_verdicts_that_version_0_1_left_in_the_browser_can_be_taken_once(browser, tmp_path):
    browser.open(write_page(tmp_path, numbered(3)))
    browser.run("localStorage[arguments[0]] = arguments[1]", OLD_KEY, json.dumps(OLD_GOLDS))
    browser.driver.refresh()
    assert not browser.texts("#take-old")  # this file has no such mentions

    browser.open(write_page(tmp_path, [*read_input(OLD_INPUT).documents, *numbered(1)]))
    assert "“Paris” means Paris (mythology)" in browser.text("#report")
    assert browser.text("#status") == "0 of 6 checked"
    browser.find("#take-old").click()
    assert verdicts(browser) == OLD_VERDICTS
    browser.click("clear")
    browser.driver.refresh()
    assert browser.text("#status").startswith("3 of 6") and not browser.texts("#take-old")


@slow
def test_an_export_of_version_0_1_is_imported(browser, tmp_path):
    titles = iter(["Paris Hilton", "C", "Café", "IPhone", "Mac"])
    old = [
        {
            "id": str(record["id"]),
            "text": record["text"],
            "mentions": [
                {"start": mention["start"], "end": mention["end"], "entity": next(titles)}
                | ({"gold": OLD_GOLDS[f"{d},{m}"]} if f"{d},{m}" in OLD_GOLDS else {})
                for m, mention in enumerate(record["mentions"])
            ],
        }
        for d, record in enumerate(OLD_INPUT)
    ]
    jsonl.write(old, tmp_path / "old.jsonl")
    browser.open(write_page(tmp_path, read_input(OLD_INPUT).documents))
    browser.import_file(tmp_path / "old.jsonl")
    assert verdicts(browser) == OLD_VERDICTS


@slow
@in_chromium_only
def test_an_audits_page_is_in_its_order_and_its_export_feeds_fit(browser, tmp_path):
    documents = read_documents(FORMAT1 / "linked.jsonl.gz")[:30]
    for mention in (m for d in documents for m in d.mentions):
        mention.gold = None
    judged = api.audit(write(documents, tmp_path / "a.jsonl"), html=tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    browser.key_events(*({"key": key} for key in "n" * 5 + "x" * 5 + "a" * 50))
    exported = browser.export()
    gold = {(d.id, m.start): m.gold for d in read_documents(exported) for m in d.mentions}
    expected = [*["NIL"] * 10, *(link.entity for link in judged[10:60]), None]
    assert [gold[link.doc, link.start] for link in judged[:61]] == expected
    api.fit(exported, out=tmp_path / "model")
    assert api.audit(tmp_path / "a.jsonl", tmp_path / "model")
