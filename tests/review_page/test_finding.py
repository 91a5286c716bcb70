"""Correcting spans, adding mentions, finding entities by name, and rows of distinct links."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
from helpers import KB
from pages import mentions_in, numbered, verdicts, write_page
from selenium.webdriver import ActionChains, Keys

from kbrisk import api
from kbrisk.audit.review.page import entities
from kbrisk.audit.review.page.server import page_server
from kbrisk.documents import Document, Mention
from kbrisk.kb.knowledge_base import KnowledgeBase

slow = pytest.mark.slow

TEXT = "😀 far " * 60 + "New York is far from Oslo,\r\nand Bergen is near Oslo."
CATALOGUE = """id,name,aliases,description,obsolete
C:1,New York,,A city,
C:2,Oslo,Christiania,A capital,
C:3,Bergen,Bjørgvin,A port,
C:4,Bergen op Zoom,,<b>A town</b>,
C:5,Évora,,A town,
C:6,Old Bergen,,,true
"""


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kb")
    (folder / "places.csv").write_text(CATALOGUE, encoding="utf-8")
    api.kb(folder / "places.csv", out=folder / "kb")
    return folder / "kb"


def link(words, entity):
    return {"start": TEXT.index(words), "end": TEXT.index(words) + len(words), "entity": entity}


def drag_over(browser, first, last):
    """Select with the mouse, from the start of one text in the passage to the end of another."""
    edge = """const walker = document.createTreeWalker(document.querySelector("#passage"), 4);
      while (!walker.nextNode().data.includes(arguments[0]));
      const node = walker.currentNode, range = new Range();
      range.setStart(node, node.data.indexOf(arguments[0]));
      range.setEnd(node, range.startOffset + arguments[0].length);
      const boxes = [...range.getClientRects()], box = boxes.at(-arguments[1]);
      const x = arguments[1] ? box.right - 1 : box.left + 1;
      return [x, box.y + box.height / 2].map(Math.round)"""
    start, end = browser.run(edge, first, 0), browser.run(edge, last, 1)
    actions = ActionChains(browser.driver, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(*start).pointer_down().move_to_location(
        *end
    ).pointer_up()
    actions.perform()


def open_link(browser, words):
    browser.keys(f"/{words}", Keys.ENTER)


def linked(records):
    return sorted((TEXT[m["start"] : m["end"]], m["entity"]) for m in mentions_in(records))


def test_a_selection_corrects_a_span_or_adds_a_mention_that_is_found_by_name(browser, tmp_path, kb):
    links = [{"id": "d", "text": TEXT, "mentions": [link("York", "C:1"), link("Oslo", "C:2")]}]
    page = tmp_path / "review.html"
    api.audit(links, html=page, kb=kb)
    browser.open(page)
    open_link(browser, "York")
    drag_over(browser, "York", " is")
    browser.keys("s", "k")
    drag_over(browser, "New", "York")  # a change of mind withdraws the first span
    browser.wait(lambda: "“New York”" in browser.text("#selection"))
    browser.click("correctSpan")
    browser.keys("k", "s", "k")  # without a selection, the corrected span stays
    assert browser.text("#verdict strong") == "✗ Wrong span: it is “New York”"

    drag_over(browser, " Bergen", "Bergen ")
    browser.keys("+", "berg")
    assert browser.texts("#suggestions .name") == ["Bergen", "Bergen op Zoom"]
    browser.keys(Keys.BACKSPACE * 4, "bjorgvin", Keys.DOWN, Keys.DOWN, Keys.ENTER)
    browser.driver.refresh()
    assert browser.text("#status") == "1 of 2 checked: 1 wrong. 2 mentions added"
    export = browser.export().replace(tmp_path / "verdicts.jsonl")
    expected = [("Bergen", "C:3"), ("New York", "C:1"), ("Oslo", "C:2")]
    assert linked(api.apply(links, export, kb=kb)) == expected
    browser.keys("u")
    assert linked(api.apply(links, browser.exported(), kb=kb)) == expected[1:]

    # They come back by an import, and in a later audit's page, where one can be withdrawn.
    browser.reset()
    browser.driver.refresh()
    browser.import_file(export)
    assert browser.text("#status").endswith("2 mentions added")
    browser.reset()
    api.audit(links, html=page, kb=kb, verdicts=export)
    browser.open(page)
    open_link(browser, "Bergen")
    browser.keys("m")
    assert linked(api.apply(links, [export, browser.export()], kb=kb)) == expected[1:]


@slow
def test_a_distinct_row_gives_its_verdict_to_unchecked_repeats_alone(browser, tmp_path):
    words = ["Paris", "Rome", "Paris", "Paris"]
    documents = [
        Document(str(n), w, [Mention(0, len(w), entity=w[0])]) for n, w in enumerate(words)
    ]
    browser.open(write_page(tmp_path, documents))
    browser.keys("n", "=")
    assert browser.texts("#list .names") == ["3×Paris → P", "Rome → R"]
    browser.keys("ka")
    assert [m.get("gold") for m in mentions_in(browser.exported())] == ["NIL", None, "P", "P"]
    browser.open(write_page(tmp_path, documents, sample=True))
    browser.keys("=")
    assert len(browser.texts("#list li")) == 4


@slow
def test_sampled_abstentions_are_checked_on_the_page(browser, tmp_path):
    terms = [{"mention": f"term {n}", "entity": "Q1" if n < 2 else None} for n in range(5)]
    api.sample(terms, 2, html=tmp_path / "sample.html", abstentions=3)
    browser.open(tmp_path / "sample.html")
    answers = ["x", "n", f"cQ7{Keys.ENTER}"]
    for _ in terms:
        is_link = "mean this" in browser.text("#question")
        browser.keys("a", *([] if is_link else [answers.pop()]))  # "a" judges no abstention
    exported = browser.exported()
    assert api.estimate(terms, exported).recall["recall"] == 2 / 4
    assert sorted(filter(None, (r["entity"] for r in api.apply(terms, exported)))) == [
        "Q1",
        "Q1",
        "Q7",
    ]


@contextmanager
def serving(page, kb):
    with page_server(page, kb, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@slow
def test_a_served_page_finds_entities_that_it_does_not_hold(browser, tmp_path, kb, monkeypatch):
    monkeypatch.setattr(entities, "MOST_EMBEDDED", 2)
    documents = numbered(3)
    documents[1].mentions[0].entity = "c:2"
    page = write_page(tmp_path, documents, kb=KnowledgeBase.open(kb))
    assert "Zoom" not in page.read_text(encoding="utf-8")
    with serving(page, kb) as server:
        browser.driver.get(server.url)
        for text, name in [("zoom berg", "<b>A town</b>"), ("christi", "Oslo")]:
            browser.keys(f"c{text}")
            browser.wait(lambda name=name: name in browser.text("#suggestions"))
            browser.keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
        browser.driver.refresh()
        assert browser.text("#status") == "2 of 3 checked: 1 right, 1 wrong"
    browser.keys("cevora")
    browser.wait(lambda: "does not answer" in browser.text("#suggestions"))
    assert verdicts(browser) == {"w0": "C:4", "w1": "c:2"}


def test_the_server_answers_only_this_computer_and_only_with_the_token(tmp_path, kb):
    page = write_page(tmp_path, numbered(1))

    def get(server, path, **headers):
        connection = HTTPConnection(*server.server_address)
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()

    def names(server, text):
        found = get(server, f"/{server.token}/entities?name={text}")[1]
        return [entity.get("name", entity["id"]) for entity in json.loads(found)]

    with serving(page, kb) as server, serving(page, KB) as of_dump:
        assert server.server_address[0] == "127.0.0.1" and server.token != of_dump.token
        assert b"w0 is word" in get(server, f"/{server.token}/")[1]
        for path in ("/", "/entities?name=o", f"/{server.token[:-1]}/", f"/{of_dump.token}/"):
            assert get(server, path)[0] == 403
        assert get(server, f"/{server.token}/", Host="example.org")[0] == 403
        assert get(server, f"/{server.token}/review.html")[0] == 404
        assert names(server, "BERGEN") == ["Bergen", "Bergen op Zoom"]
        assert (
            names(server, "evora") == ["Évora"]
            and not names(server, "%25'")
            and not names(server, "")
        )
        assert names(of_dump, "lincoln+abraham")[0] == "Abraham Lincoln"
        with pytest.raises(api.InputError, match="is not free"):
            api.serve(page, kb, port=server.server_port)
