"""Ontologies as catalogues: the OBO format, the spellings of their ids, and obsolete terms."""

import csv
import gzip
import json

import pytest

from kbrisk import api
from kbrisk.errors import InputError
from kbrisk.kb.build.entries import read_catalogues
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.knowledge_base import KnowledgeBase

PURL = "http://purl.obolibrary.org/obo/"
BIRDS = r"""format-version: 1.2
idspace: LOC https://example.org/birds/ "our own"

[Term]
id: BIRD:01 ! gull
name: gull {source="a {book}"} ! a comment
alt_id: BIRD:91
alt_id: BIRD:92
def: "A \"sea\" bird ! mostly.\nGrey." [PMID:1, http\://example.org]
synonym: "sea mew" EXACT []

! Version 1.0 had a tag for each scope.
related_synonym: "cob" []
is_a: BIRD:00 ! bird
[Term]
id: BIRD:02
name: X!Tern {2-chloro}\, common

[Term]
id: BIRD:03
name: obsolete sea swallow
is_obsolete: true
replaced_by: BIRD:04

[Term]
id: BIRD:04
name: obsolete stern
is_obsolete: true
replaced_by: BIRD_02

[Term]
id: BIRD:05
name: obsolete sea bird
is_obsolete: true
consider: BIRD:91
consider: OTHER:7

[Term]
id: BIRD:06
name: roc
is_obsolete: true
replaced_by: BIRD:06

[Term]
id: BIRD:92

[Instance]
id: LOC:7
name: Jonathan

[Typedef]
id: part_of
name: part of
"""


@pytest.fixture
def read(tmp_path):
    def entries(*texts):
        paths = [tmp_path / f"{n}.obo" for n in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        return read_catalogues(paths)

    return entries


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("birds")
    (folder / "download").write_bytes(gzip.compress(BIRDS.encode()))  # known by its content
    api.kb(folder / "download", out=folder / "kb")
    return folder / "kb"


def links(*pairs):
    return [
        {"doc": str(n), "left": "", "mention": mention, "right": "", "entity": entity}
        for n, (mention, entity) in enumerate(pairs)
    ]


def test_a_term_has_its_names_definition_and_other_ids(read):
    gull, tern, *_, jonathan = entries = read(BIRDS)
    assert [entry.id[-1] for entry in entries] == list("1234567")
    assert gull == Entry(
        *("BIRD:01", "gull", ["sea mew", "cob"], 'A "sea" bird ! mostly. Grey.', f"{PURL}BIRD_01"),
        alt_ids=["BIRD:91", "BIRD:92"],
        replaced_by=[],
        consider=[],
    )
    assert tern.name == "X!Tern {2-chloro}, common"
    assert jonathan.url == "https://example.org/birds/7"
    assert read("\ufeff" + BIRDS.replace("\n", " \r\n\r\n").rstrip()) == entries


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format-version: 1.2\n", r"has no \[Term\]"),
        ("[Term]\nname: a\n", "line 1: the term has no id"),
        ("[Term]\nid: A:1\n\nid: A:2\n", "line 4: this id begins no term"),
        ("[Term]\nid: A:1\nname: a long\nname\n", "line 4: 'name' is neither"),
        ('[Term]\nid: A:1\ndef: "a "b" c" []\n', "line 3: the def is not in quotes"),
        ("[Term]\nid: A:1\nis_obsolete: maybe\n", "line 3: is_obsolete is 'maybe'"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_ontologies_may_share_a_term(read):
    [entry] = read("[Term]\nid: A:1\n", '[Term]\nid: A:1\nname: a\nsynonym: "b" []\ndef: "c" []')
    assert (entry.name, entry.aliases, entry.description) == ("a", ["b"], "c")


@pytest.mark.parametrize(
    "form",
    ["BIRD:{}", "BIRD_{}", "bird:{}", "obo:BIRD_{}", PURL + "BIRD_{}", f"<{PURL}BIRD_{{}}>"],
)
def test_every_spelling_of_an_id_is_one_entity_and_is_written_back(birds, form):
    kb = KnowledgeBase.open(birds)
    ids = [form.format(local) for local in ("01", "91", "92")]
    assert kb.resolve(ids) == ["BIRD:01"] * 3
    assert kb.spell(["BIRD:02"] * 3, ids) == [form.format("02")] * 3
    # Without the ontology, gold is still read in the linker's spelling.
    golds = [f"{PURL}BIRD_01", "BIRD_02", "BIRD:02"]
    expected = [ids[0], form.format("02"), form.format("02")]
    assert KnowledgeBase.empty().resolve(golds, beside=ids) == expected


def test_ids_that_only_look_alike_stay_apart(birds):
    others = ["FISH_01", "BIRD:1", "https://example.org/BIRD_01"]
    assert KnowledgeBase.open(birds).resolve(others) == others
    assert KnowledgeBase.empty().resolve(["FISH_01"], beside=["BIRD:01", "BIRD:02"]) == ["FISH_01"]


def test_each_ontology_is_written_with_its_own_address():
    efo, mondo = "http://www.ebi.ac.uk/efo/EFO_0000094", f"{PURL}MONDO_0004948"
    kb = KnowledgeBase.empty()
    assert kb.spell(["MONDO:0004948", "EFO:0000094"], [efo, mondo]) == [mondo, efo]
    assert len(set(kb.resolve([efo, "EFO:0000094", "EFO_0000094"]))) == 1


@pytest.mark.parametrize(
    "base", ["http://id.nlm.nih.gov/mesh/", "https://purl.bioontology.org/ontology/MESH/"]
)
def test_meshs_addresses_are_its_ids(base):
    for ours, theirs in (("MESH:", base), (base, "MESH:")):
        given = links(*((f"disease {n}", f"{ours}D00{n}") for n in range(4)))
        golds = [f"{theirs}D000", f"{theirs}D001", f"{theirs}D009", "OMIM:3"]
        verdicts = [link | {"gold": gold} for link, gold in zip(given, golds, strict=True)]
        corrected = [link["entity"] for link in api.apply(given, verdicts)]
        assert corrected == [f"{ours}D000", f"{ours}D001", f"{ours}D009", "OMIM:3"]
        assert api.estimate(given, verdicts).error_rate == 0.5


def test_an_alternative_id_of_two_terms_is_neither(tmp_path, caplog):
    (tmp_path / "c.csv").write_text("id,name,alt_ids\nA:1,a,A:8;A:9\nA:2,b,A:9|A:1\n")
    api.kb(tmp_path / "c.csv", out=tmp_path / "kb")
    keys = KnowledgeBase.open(tmp_path / "kb").resolve(["A:8", "A:9", "A_1"])
    assert keys == ["A:1", "A:9", "A:1"]
    assert "A:9 is an alternative id of A:1 and of A:2" in caplog.text


def test_names_lead_past_obsolete_terms_to_their_replacement(birds):
    priors = KnowledgeBase.open(birds).priors(["sea swallow", "stern", "sea bird", "roc"], 5)
    assert priors == [{"BIRD:02": 1}, {"BIRD:02": 1}, {}, {}]


def test_an_obsolete_id_is_the_first_reason_in_the_table_and_on_the_page(birds, tmp_path):
    given = links(
        ("tern", "BIRD_03"), ("sea bird", "BIRD:05"), ("roc", "BIRD:06"), ("x", "BIRD:91")
    )
    api.audit(given, kb=birds, out=tmp_path / "ranked.csv", html=tmp_path / "page.html")
    with (tmp_path / "ranked.csv").open(encoding="utf-8-sig") as file:
        first = {row["entity"]: row["reasons"].split("; ")[0] for row in csv.DictReader(file)}
    assert "obsolete" not in first.pop("BIRD:91")
    assert first == {
        "BIRD_03": 'the id is obsolete, and was replaced by "X!Tern {2-chloro}, common" (BIRD_02)',
        "BIRD:05": 'the id is obsolete, and the catalogue suggests "gull" (BIRD:01) or OTHER:7',
        "BIRD:06": "the id is obsolete",
    }
    page = (tmp_path / "page.html").read_text()
    assert all(json.dumps(reason) in page for reason in first.values())


def test_gold_under_an_alternative_id_changes_nothing(birds, tmp_path):
    given = links(("gull", "BIRD_01"), ("tern", "BIRD_01"))
    golds = [f"{PURL}BIRD_91", "BIRD:02"]
    verdicts = [link | {"gold": gold} for link, gold in zip(given, golds, strict=True)]
    (tmp_path / "links.jsonl").write_text("".join(json.dumps(link) + "\n" for link in given))
    api.apply(tmp_path / "links.jsonl", verdicts=[verdicts], kb=birds, out=tmp_path / "out.jsonl")
    written = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [link["entity"] for link in written] == ["BIRD_01", "BIRD_02"]
