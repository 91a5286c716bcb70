"""A team's own files: term tables, named columns, Parquet, PubTator, SSSOM and text2term."""

import datetime
import json
import shlex
from decimal import Decimal
from types import SimpleNamespace as Stand

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import table
from hypothesis import given, settings
from hypothesis import strategies as st
from small_inputs import links, ours, write_fixture  # noqa: F401

from kbrisk import api
from kbrisk.cli import main
from kbrisk.datasets.formats import read_input
from kbrisk.datasets.rewriting import write_corrected
from kbrisk.errors import InputError
from kbrisk.io.splicing import spliced_json

NAMED = "mention=name,entity=predicted_code,score=fit"
TERMS = (
    "Export of 3 May\n"
    "row,name,predicted_code,fit,entity,remark\n"
    '1,"Oslo",Q1,0.90,city,-1.5\r\n'
    "\n"
    '2,"Bergen,\nNorway",Q2,.5,city,secret plan\n'
    "3,Atlantis,,,myth,\n"
    "4,Oslo,Q1,0.90,city,=1+1"
)
CANDIDATES = (
    "mention,entity,score,entity_name\n"
    "Oslo,Q1,0.9,Oslo\nOslo,Q2,0.4,Oslo Airport\nOslo,Q3,0.1,Oslo Accords\n"
    "Bergen,Q5,0.2,Bergen County\nBergen,Q4,0.8,Bergen\n"
)
PUBTATOR = (
    "7|t|BRCA1/2 in IL-8 cells.\r\n7|a|Mice had none.\r\n"
    "7\t0\t7\tBRCA1/2\tGene\t672;675\r\n"
    "7\t11\t15\tinterleukin 8\tGene\t3576\t\r\n"
    "7\t23\t27\tMice\tSpecies\t-1\r\n"
    "7\tAssociation\t672\t3576\r\n\r\n"
    "8|t|Asthma\r\n8|a|\r\n8\t0\t6\tAsthma\tDisease\tMESH:D001249"
)
SSSOM = "#curie_map:\r\n" + "#  x: https://example.org/x/\r\n" * 40 + (
    "subject_id\tsubject_label\tpredicate_id\tobject_id\tobject_label\tmapping_justification"
    "\tconfidence\r\n"
    "x:1\teye\tskos:exactMatch\ty:1\teyes\tsemapv:LexicalMatching\t0.5\r\n"
    "x:1\teye\tskos:exactMatch\ty:1\teyes\tsemapv:LogicalReasoning\t0.7\r\n"
    "x:1\teye\tskos:exactMatch\tz:1\toculus\tsemapv:LexicalMatching\t0.6\r\n"
    "x:2\tiris\tskos:broadMatch\ty:2\tpart of eye\tsemapv:LexicalMatching\t0.4\r\n"
    "x:3\tfin\tskos:exactMatch\tsssom:NoTermFound\t\tsemapv:LexicalMatching\t\r\n"
    "x:4\tear\towl:differentFrom\ty:1\teyes\tsemapv:LexicalMatching\t0.9\r\n"
)  # fmt: skip
TEXT2TERM = (
    "# Base IRIs: ('a', 'b')\n"
    "Source Term ID,Source Term,Mapped Term Label,Mapped Term CURIE,Mapped Term IRI,"
    "Mapping Score,Tags\n"
    "A:1,flu,fluid,EFO:1,http://example.org/EFO_1,0.6,None\n"
    "A:1,flu,influenza,EFO:2,http://example.org/EFO_2,0.5,None\n"
    "A:2,gout,gout,EFO:3,http://example.org/EFO_3,0.99,None\n"
    "A:2,gout,gout,EFO:3,http://example.org/EFO_3,0.99,None\n"
    "A:3,zzz,,,,0,unmapped\n"
)
JSON = '\ufeff{ "data":[\r\n {"id":1, "text":"\\u00c5s", "n":1.50,\r\n  "mentions":[{"start":0,"end":2,"entity":"Q1" }]}]}'  # noqa: E501
FILES = {
    "terms.csv": TERMS,
    "candidates.csv": CANDIDATES,
    "genes.txt": PUBTATOR,
    "a.sssom.tsv": SSSOM,
    "t2t.csv": TEXT2TERM,
    "a.json": JSON,
}


def corrected(write, name, entities):
    """The text of one of the files, with new entities for the links at some positions."""
    path = write(name, FILES[name])
    read = read_input(path, columns=NAMED * (name == "terms.csv"), keep_records=True)
    mentions = [m for document in read.documents for m in document.mentions]
    marks = {"corrected_by": "reviewer"}
    write_corrected(read, [(mentions[n], id, marks) for n, id in entities.items()], path)
    return path.read_bytes().decode()


def test_each_row_of_a_term_table_is_a_document_whose_id_survives_sorting(write):
    documents = read_input(write("a.csv", TERMS), columns=NAMED).documents
    assert [(d.text, m.entity, m.candidates) for d in documents for m in d.mentions] == [
        ("Oslo", "Q1", {"Q1": 0.9}),
        ("Bergen,\nNorway", "Q2", {"Q2": 0.5}),
        ("Atlantis", None, {}),
        ("Oslo", "Q1", {"Q1": 0.9}),
    ]
    (alone,) = read_input({"mention": "Atlantis", "entity": "Q7"}).documents
    assert len({d.id for d in documents}) == 4 and alone.id == documents[2].id


def test_rows_of_a_term_are_candidates_unless_they_are_its_many_links(write):
    oslo, bergen = read_input(write("a.csv", CANDIDATES)).documents
    assert (oslo.mentions[0].entity, bergen.mentions[0].entity) == ("Q1", "Q4")
    assert bergen.names == {"Q5": "Bergen County", "Q4": "Bergen"}
    untidy = CANDIDATES.replace("Oslo,Q2", " Oslo ,Q2") + "Total,,2.4,\n"
    assert read_input(write("c.csv", untidy)).documents == [oslo, bergen]
    many = "mention,entity,score\nParis,Q1,0.9\nParis,Q2,0.4\nParis,Q1,0.8\n"
    assert [entity for _, entity, _ in links(write("b.csv", many))] == ["Q1", "Q2", "Q1"]


def test_the_flag_in_a_refusal_reads_the_file(write):
    path = write("a.csv", "Job title;Truth code;Mapped code\nCook;C1;C2\nHead chef;C3;C3\n")
    with pytest.raises(InputError, match="'Job title', 'Truth code', 'Mapped code'") as refusal:
        read_input(path)
    (columns,) = shlex.split(str(refusal.value).partition("--columns")[2])
    assert links(path, columns=columns) == [("Cook", "C2", None), ("Head chef", "C3", None)]


def test_a_named_column_that_no_file_has_is_refused(write):
    with pytest.raises(InputError, match="no column 'fitt'. Its columns are 'mention'"):
        api.audit(write("a.csv", CANDIDATES), columns={"score": "fitt"})
    with pytest.raises(TypeError, match="need_entities"):
        api.audit(write("a.csv", CANDIDATES), need_entities=False)


def test_own_columns_reach_the_ranking_and_no_reviewer(write, tmp_path):
    ranked, page, sheet = (tmp_path / name for name in ("r.csv", "p.html", "s.csv"))
    given = [str(write("a.csv", TERMS)), "--columns", NAMED, "--html", str(page)]
    for _ in range(2):
        assert main(["audit", *given, "--out", str(ranked)]) == 0
    assert {(r["row"], r["input_entity"], r["remark"]) for r in table(ranked)} == {
        ("1", "city", "-1.5"),
        ("2", "city", "secret plan"),
        ("4", "city", "'=1+1"),
    }
    assert "secret" not in page.read_text()
    assert main(["sample", *given, "--size", "3", "--out", str(sheet)]) == 0
    assert "secret" not in page.read_text() + sheet.read_text()
    ranked.write_bytes(ranked.read_bytes().replace(b"secret plan", b"wrong"))
    with pytest.raises(InputError, match="would erase"):
        api.audit(given[0], out=ranked, columns=NAMED)


def test_a_sample_and_a_list_of_terms_both_serve_as_verdicts(write, tmp_path):
    path, sheet = write("a.csv", TERMS), tmp_path / "sample.csv"
    api.sample(path, 3, sheet, columns=NAMED)
    rows = [row | {"gold": "Q9" if row["doc"].endswith("-2") else "yes"} for row in table(sheet)]
    fixed = api.apply(path, rows, columns=NAMED)
    assert [row["predicted_code"] for row in fixed] == ["Q1", "Q2", "", "Q9"]
    terms = write("checked.csv", "name,answer\nOslo,Q8\n")
    with pytest.raises(InputError, match="checked.csv, line 1: no column gold.*,gold=answer"):
        api.apply(path, terms, columns=NAMED)
    fixed = api.apply(path, terms, columns=NAMED + ",gold=answer")
    assert [(row["name"], row["predicted_code"]) for row in fixed[::3]] == [("Oslo", "Q8")] * 2


def test_a_term_keeps_its_spelling_and_matches_one_with_other_accents():
    (row,) = api.apply(
        {"mention": "Zu\u0308rich", "entity": "Q1"}, {"mention": "Zürich", "gold": "Q2"}
    )
    assert (row["mention"], row["entity"]) == ("Zu\u0308rich", "Q2")
    assert links(row) == [("Zu\u0308rich", "Q2", None)]


def test_pubtator(write):
    path = write("a", PUBTATOR)
    assert links(path) == [
        ("BRCA1/2", "672", None),
        ("IL-8", "3576", None),
        ("Mice", None, None),
        ("Asthma", "MESH:D001249", None),
    ]
    first = read_input(path).documents[0].mentions[0]
    assert (first.extra["type"], list(first.candidates)) == ("Gene", ["672", "675"])
    gold = write("gold", PUBTATOR.replace("672;675", "NCBI Gene:675,NCBI Gene:672"))
    assert [g for *_, g in links(path, gold=gold)] == ["672", "3576", "NIL", "MESH:D001249"]
    with pytest.raises(InputError, match="line 4: the span 8 to 10 is 'in', not 'Interleukin 8'"):
        read_input(write("b", PUBTATOR.replace("11\t15\ti", "8\t10\tI")))
    with pytest.raises(InputError, match="line 10: .* is no passage and no mention"):
        read_input(write("b", PUBTATOR.replace("8\t0\t6\t", "8 0 6 ")))


def test_each_asserted_mapping_of_sssom_is_a_link(write):
    documents = read_input(write("a", SSSOM)).documents
    assert [(d.id, d.text, d.mentions[0].candidates) for d in documents] == [
        ("x:1 skos:exactMatch y:1", "eye", {"y:1": 0.7}),
        ("x:1 skos:exactMatch z:1", "eye", {"z:1": 0.6}),
        ("x:2", "iris (skos:broadMatch)", {"y:2": 0.4}),
        ("x:3", "fin", {}),
    ]
    literals = "subject_id\tpredicate_id\tobject_label\nx:1\tskos:exactMatch\teyes\n"
    assert links(write("b", literals)) == [("eyes", "x:1", None)]


def test_text2term_as_a_file_and_as_its_data_frame(write):
    path = write("a", TEXT2TERM)
    expected = [("flu", "EFO:1", None), ("gout", "EFO:3", None), ("zzz", None, None)]
    assert links(path) == links(pd.read_csv(path, comment="#")) == expected
    with pytest.raises(InputError, match="lacks the columns of SSSOM"):
        read_input(write("b", CANDIDATES), format="sssom")


@pytest.mark.parametrize("name", FILES)
def test_without_a_correction_every_byte_comes_back(write, name):
    assert corrected(write, name, {}) == FILES[name]


def test_a_correction_changes_only_its_own_cells(write):
    assert corrected(write, "terms.csv", {1: "Q9"}) == (
        "Export of 3 May\n"
        "row,name,predicted_code,fit,entity,remark,original_fit,corrected_by\n"
        '1,"Oslo",Q1,0.90,city,-1.5,,\r\n'
        "\n"
        '2,"Bergen,\nNorway",Q9,,city,secret plan,.5,reviewer\n'
        "3,Atlantis,,,myth,,,\n"
        "4,Oslo,Q1,0.90,city,=1+1,,"
    )
    assert corrected(write, "a.json", {0: "Q9"}) == JSON.replace(
        '"Q1"', '"Q9", "corrected_by": "reviewer"'
    )
    assert corrected(write, "genes.txt", {0: "9", 1: None}) == PUBTATOR.replace(
        "672;675", "9"
    ).replace("\t3576\t", "\t-1\t")


def test_mappings_are_corrected_within_their_own_columns(write):
    expected = TEXT2TERM.replace("A:1,flu,fluid,EFO:1,http://example.org/EFO_1,0.6,None\n", "")
    expected = expected.replace(
        "gout,EFO:3,http://example.org/EFO_3,0.99", ",EFO:7,http://example.org/EFO_7,"
    )
    assert corrected(write, "t2t.csv", {0: "EFO:2", 1: "EFO:7"}) == expected
    lines = set(corrected(write, "a.sssom.tsv", {0: "y:2", 1: None}).splitlines())
    assert len(set(SSSOM.splitlines()) - lines) == 3
    assert lines - set(SSSOM.splitlines()) == {
        "x:1\teye\tskos:exactMatch\ty:2\tpart of eye\tsemapv:ManualMappingCuration\t",
        "x:1\teye\tskos:exactMatch\tsssom:NoTermFound\t\tsemapv:ManualMappingCuration\t",
    }


@pytest.mark.parametrize("entity", ["Q2", "Q9", None])
def test_no_rival_row_outranks_a_correction(write, tmp_path, entity):
    corrected(write, "candidates.csv", {0: entity})
    assert links(tmp_path / "candidates.csv") == [("Oslo", entity, None), ("Bergen", "Q4", None)]
    oslo, *others = table(tmp_path / "candidates.csv")
    assert json.loads(oslo["original_entities"]) == [["Q1", "0.9"], ["Q2", "0.4"], ["Q3", "0.1"]]
    assert len(others) == 2


VALUES = st.recursive(
    st.none() | st.integers(2, 9) | st.text('a"}],:\\é', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab}"), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(VALUES, VALUES, st.sampled_from([None, 2]))
def test_spliced_json_holds_the_new_value(old, new, indent):
    text = json.dumps([old, old], indent=indent)
    assert json.loads("".join(spliced_json(text, [[new, old]]))) == [new, old]


def test_parquet_keeps_the_types_of_its_other_columns(tmp_path):
    moment = datetime.datetime(2024, 5, 3, tzinfo=datetime.UTC)
    given = pa.table(
        {
            "mention": ["Oslo", "Bergen", "Rome"],
            "entity": pa.array([1, 2, 3], pa.int32()),
            "score": pa.array([0.5, 0.25, 0.1], pa.float32()),
            'the "day"': [moment] * 3,
            "cost": [Decimal("1.10")] * 3,
            "tags": [["a"], [], None],
        }
    )
    path, out = tmp_path / "a[1].parquet", tmp_path / "b.parquet"
    pq.write_table(given, path)
    api.apply(path, {"mention": "Oslo", "gold": 1}, out)
    assert out.read_bytes() == path.read_bytes()
    api.apply(path, {"mention": "Oslo", "gold": 7}, out)
    expected = given.to_pylist()
    expected[0] |= {"entity": 7, "score": None}
    written = pq.read_table(out)
    assert written.select(given.column_names).to_pylist() == expected
    assert written.schema.types[:5] == given.schema.types[:5]
    assert written["original_score"].to_pylist() == [0.5, None, None]
    for _ in range(2):
        api.audit(path, out=tmp_path / "ranked.parquet")
    ranked = pq.read_table(tmp_path / "ranked.parquet").to_pylist()
    assert [(row["rank"], row["mention"], row["cost"]) for row in ranked][0] == (1, "Rome", 1.1)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged, or not Parquet"):
        read_input(path)


def test_parquet_may_hold_documents_or_come_from_a_table(write, tmp_path):
    path, out = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pq.write_table(pa.Table.from_pylist([ours({"entity": "Q1"}, id=id) for id in "de"]), path)
    api.apply(path, ours({"gold": "Q9"}), out)
    assert links(out) == [("Oslo", "Q9", None), ("Oslo", "Q1", None)]
    api.apply(write("a.csv", CANDIDATES), {"mention": "Oslo", "gold": "Q3"}, path)
    assert links(path) == [("Oslo", "Q3", None), ("Bergen", "Q4", None)]


def test_spacys_documents_are_taken_as_they_are():
    def doc(entity, **user_data):
        span = Stand(start_char=3, end_char=7, text="Oslo", kb_id_=entity, label_="GPE")
        return Stand(text="In Oslo", ents=(span,), user_data=user_data)

    docs = [doc("Q1"), doc("NIL"), doc("Q2", id="x")]
    judged = api.audit(iter(docs), against=docs)
    assert {(link.doc, link.entity) for link in judged} == {("0", "Q1"), ("x", "Q2")}
