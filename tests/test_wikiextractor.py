"""The real wikiextractor, and what our parser adds to its output."""

import pyarrow.parquet as pq
import pytest

from kbrisk.datasets.demo import write_dump
from kbrisk.errors import InputError
from kbrisk.kb.wiki.dump import Page
from kbrisk.kb.wiki.extract import extract_shard
from kbrisk.kb.wiki.wikiextractor import run_wikiextractor

# Wikitext, and the anchor, target and tokens of each link in its prose.
CASES = [
    ("Two [[dog]]s bark.", [("dogs", "Dog", "dogs")]),
    ("By [[AT&T]] or [[AT&amp;T|it]].", [("AT&T", "AT&T", "at t"), ("it", "AT&T", "it")]),
    ("See [[Alien: Covenant]].", [("Alien: Covenant", "Alien: Covenant", "alien covenant")]),
    ("In [[paris#Zone: 1|the city]], [[#Top|up]].", [("the city", "Paris", "the city")]),
    ("At [http://example.org a site], [//example.org b] or [[wikt:dog|c]].", []),
    ("[http://example.org On [[Paris]] today].", []),  # wikiextractor loses it, so it is an aside
    ("[[Jaws (film)|''Jaws'']] bit.", [("Jaws", "Jaws (film)", "jaws")]),
    ('[[Tad "T" Lincoln]] ran.', [('Tad "T" Lincoln', 'Tad "T" Lincoln', "tad t lincoln")]),
    ("It is 100% [[İzmir|İzmir's]] <b>bay</b>.", [("İzmir's", "İzmir", "izmir s")]),
    ("Odd &#1; &#xD800; </text></page> [[Paris]].", [("Paris", "Paris", "paris")]),
    ("[[File:A.png|thumb|[[Paris]]]] [[Category:Cities]] [[de:Paris]] [[Paris|]]", []),
    ("", []),
]
PAGES = [
    Page("Lutetia", "#REDIRECT [[Paris]]", "Paris"),
    *(Page(f"Case {n}: A & B", text, None) for n, (text, _) in enumerate(CASES)),
    Page("Template metaprogramming", "An article, despite its title.", None),
    Page("Smith", "It may be:\n* [[Adam Smith]]\n{{disambiguation}}", None),
    Page("Ada", "{{box|[[London]]}}Ada saw [[London|it]].\n==Life==\nLong.", None),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wikiextractor")
    write_dump(PAGES, folder / "dump")
    run_wikiextractor([folder / "dump"], 0, 1, folder / "articles.jsonl")
    extract_shard([folder / "dump"], 0, 1, folder / "both", folder / "articles.jsonl")
    extract_shard([folder / "dump"], 0, 1, folder / "builtin")
    return folder


def rows(folder, table):
    return pq.read_table(folder / f"{table}.parquet").to_pylist()


def words(folder, span):
    return " ".join(row["word"] for row in rows(folder, "tokens")[span["start"] : span["stop"]])


@pytest.mark.parametrize("case", range(len(CASES)))
def test_links_have_their_targets_and_spans(folder, case):
    found = [
        (link["anchor"], link["target"], words(folder / "both", link))
        for link in rows(folder / "both", "links")
        if link["in_text"] and link["page"] == f"Case {case}: A & B"
    ]
    assert found == CASES[case][1]


def test_the_text_is_wikiextractors_which_keeps_headings(folder):
    texts = [words(folder / way, rows(folder / way, "pages")[-1]) for way in ("both", "builtin")]
    assert texts == ["ada saw it life long", "ada saw it long"]
    assert not {"href", "http", "example"} & {r["word"] for r in rows(folder / "both", "tokens")}


def test_our_parser_supplies_what_wikiextractor_drops(folder):
    both = folder / "both"
    assert [(r["title"], r["target"]) for r in rows(both, "redirects")] == [("Lutetia", "Paris")]
    assert [page["title"] for page in rows(both, "pages") if page["disambiguation"]] == ["Smith"]
    assert [(r["page"], r["anchor"], r["in_text"]) for r in rows(both, "links")[-3:]] == [
        ("Smith", "Adam Smith", False),
        ("Ada", "it", True),
        ("Ada", "London", False),
    ]


@pytest.mark.parametrize("lost", [0, len(PAGES) - 2])
def test_a_lost_article_stops_the_extraction(folder, tmp_path, lost):
    lines = (folder / "articles.jsonl").read_text().splitlines(keepends=True)
    del lines[lost]
    (tmp_path / "cut").write_text("".join(lines))
    with pytest.raises(InputError, match=f"line {lost + 1}: wikiextractor left out"):
        extract_shard([folder / "dump"], 0, 1, tmp_path / "out", tmp_path / "cut")
