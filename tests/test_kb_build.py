"""`kbrisk kb` on dumps and catalogues, and what is left when it fails."""

import bz2
import gzip
import shutil
import subprocess
import sys

import duckdb
import numpy as np
import openpyxl
import pytest
from helpers import DEFAULTS, KB, table
from loopback import publish, publish_page_props, serving
from wikis import PAGES, contents, page_props, write_wiki, xml

from benchmarks.kb_speed import measure_kb_speed
from kbrisk import api
from kbrisk.cli import main
from kbrisk.datasets.demo import excerpt
from kbrisk.errors import InputError
from kbrisk.kb.build import from_dump
from kbrisk.kb.build.entries import Entry, read_catalogues
from kbrisk.kb.knowledge_base import EVIDENCE_SETTINGS, KnowledgeBase

CATALOGUE = """id,name,aliases,description,popularity
D1,Cold,Coryza|Chill,"Sneezing, mostly",29
D2,Cold (weather),,,9
D3,Flu,Chill,,1
"""


@pytest.fixture
def old(tmp_path):
    """A knowledge base that is already in the place of the new one."""
    return shutil.copytree(KB, tmp_path / "kb")


def entities(root):
    kb = KnowledgeBase.open(root)
    return kb.titles(np.arange(len(kb.corpus.pages)))


def test_the_settings_are_the_workflows():
    assert from_dump.CATALOGUE.items() <= DEFAULTS["catalogue"].items()
    assert (DEFAULTS["vocabulary"], DEFAULTS["evidence"]) == (
        from_dump.VOCABULARY,
        EVIDENCE_SETTINGS,
    )


def test_a_build_that_was_cut_off_keeps_the_old_one_and_goes_on(tmp_path, old, monkeypatch):
    def interrupt(*arguments, out):
        raise KeyboardInterrupt

    command = ["kb", *map(str, write_wiki(tmp_path)), "--out", str(old)]
    with monkeypatch.context() as patch:
        patch.setattr(from_dump, "build_prior", interrupt)
        assert main(command) == 130
    assert contents(old) == contents(KB)
    monkeypatch.setattr(from_dump, "extract_shard", interrupt)
    assert main(command) == 0
    assert set(entities(old)) == {title for _, title, *_ in PAGES} - {"Lutetia", "Smith"}
    assert not (tmp_path / "kb.building").exists()


@pytest.mark.slow
def test_work_on_a_dump_that_has_since_changed_is_not_used(tmp_path):
    dump = tmp_path / "dump.xml"
    dump.write_text(xml([(1, "A", None, ">B")]))
    with pytest.raises(InputError, match="no article"):
        api.kb(dump, out=tmp_path / "kb")
    dump.write_text(xml([(1, "A", None, "It links to [[B]] and [[C]].")]))
    api.kb(dump, out=tmp_path / "kb")
    assert entities(tmp_path / "kb") == ["A", "B", "C"]  # as most links lead out of the dump


def test_another_language_has_no_file_or_category_among_its_entities(tmp_path):
    text = "[[Stadt]]ä [[Datei:A.png|mini|Am [[Rhein]]]] [[Bild:B]] [[Kategorie:Ort]] [[fr:Ville]]"
    pages = [(1, "Köln", None, text)]
    (tmp_path / "de.xml").write_text(xml(pages, "dewiki", "de", ("Datei", "Kategorie")))
    api.kb(tmp_path / "de.xml", out=tmp_path / "kb")
    assert entities(tmp_path / "kb") == ["Köln", "Rhein", "Stadt"]
    kb = KnowledgeBase.open(tmp_path / "kb")
    assert kb.priors(["Stadtä"], 1) == [{"Stadt": 1.0}]
    assert kb.urls(["Köln"]) == ["https://de.wikipedia.org/wiki/K%C3%B6ln"]


@pytest.mark.parametrize("layout", ["content", pytest.param("classic", marks=pytest.mark.slow)])
def test_a_wiki_is_downloaded_by_its_name(tmp_path, layout):
    with serving() as site:
        publish(site, layout, [bz2.compress(xml(wiki="simplewiki").encode())], wiki="simplewiki")
        publish_page_props(site, "2026-12-01", page_props("simplewiki"), "simplewiki")
        with pytest.raises(InputError, match="without spaces"):
            api.kb(wiki="ja", mirror=site.url, out=tmp_path / "kb")
        assert not site.requests
        api.kb(wiki="simple", mirror=site.url, contact="me@example.org", out=tmp_path / "kb")
    assert all("me@example.org" in headers["User-Agent"] for _, headers, _ in site.requests)
    kb = KnowledgeBase.open(tmp_path / "kb")
    assert kb.resolve(["Q90"]) == ["Paris"]
    assert kb.knows(["Nowhere"])  # which English Wikipedia may have
    assert [path.name for path in tmp_path.iterdir()] == ["kb"]


@pytest.mark.slow
def test_shards_in_several_processes_give_the_same_files(tmp_path, monkeypatch):
    api.kb(excerpt(), out=tmp_path / "one", cores=1)
    monkeypatch.setattr(from_dump, "_SHARD_BYTES", excerpt().stat().st_size // 2 - 1)
    api.kb(excerpt(), out=tmp_path / "three", cores=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "three")
    has = {"names", "descriptions", "prior", "anchors", "links", "text"}
    assert KnowledgeBase.open(tmp_path / "one").has == has


def test_a_catalogue_gives_names_and_a_prior(tmp_path, old):
    (tmp_path / "c.csv").write_text(CATALOGUE)
    api.kb(tmp_path / "c.csv", out=old)
    kb = KnowledgeBase.open(old)
    assert kb.has == {"names", "aliases", "descriptions", "popularity", "prior"}
    assert kb.descriptions(["D1", "D2"]) == ["Sneezing, mostly", None]
    assert kb.aliases(["D1", "D2"]) == [["Chill", "Coryza"], []]
    # Popularity plus its least value; half of that for an alias, or without the qualifier.
    cold, chill = kb.priors(["COLD", "chill"], 5)
    assert cold == pytest.approx({"D1": 30 / 35, "D2": 5 / 35})
    assert chill == pytest.approx({"D1": 15 / 16, "D3": 1 / 16})


def test_a_catalogue_reads_the_same_as_tools_save_it(tmp_path):
    tables = {
        "plain.csv": b"id,name,aliases\n7,Caf\xc3\xa9,a|b\n",
        "excel.csv": b"\xef\xbb\xbfMy list\r\nID;Name;Synonyms\r\n7;Caf\xc3\xa9; a | b \r\n;;\r\n",
        "pasted.csv": b'id,name,aliases,popularity\n7,"Caf\xc3\xa9\n",a\xc2\xa0|b,n/a\n',
        "pandas.csv": b",qid,label,aliases,url\n0,7,Caf\xc3\xa9,\"['a', 'b']\",\n",
        "r.tsv.gz": gzip.compress(b'"id"\t"name"\t"alias"\t"url"\n7\t"Caf\xc3\xa9"\t"a|b"\tNA\n'),
    }
    for name, content in tables.items():
        (tmp_path / name).write_bytes(content)
    book = openpyxl.Workbook()
    for row in (["id", "name", "aliases"], [7, "Café", "a|b"]):
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    for path in tmp_path.iterdir():
        assert read_catalogues([path]) == [Entry("7", "Café", ["a", "b"])], path.name


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", b"id,name\n1,a\n2,b\n1,c", r"c.csv, line 4: the id '1' is repeated .*line 2"),
        ("c.csv", b"id,text\n1,a", "c.csv, line 1: no column name"),
        ("c.csv", b"id,name\n", "c.csv: has no rows"),
        ("c.csv", b"id,name\n,a", "line 2: the id is empty"),
        ("c.csv", b"id,name\n1,caf\xe9", "line 2: not UTF-8"),
        ("c.csv", b"id,name,popularity\n1,a,high", "line 2: 'high' is not a number"),
        ("d.xml", xml().encode("utf-16"), "d.xml: the text is UTF-16"),
        ("d.xml", xml().replace("İ", "É").encode("latin-1"), "d.xml, near .* not UTF-8"),
        ("d.xml", xml([], names=("Médias", "C")).encode("latin-1"), "d.xml: .* not UTF-8"),
        ("d.xml.gz", gzip.compress(xml().encode()), "d.xml.gz: compressed with gzip"),
        ("d.bz2", bz2.compress(xml().encode())[:-30], "d.bz2.* truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause_and_changes_nothing(tmp_path, old, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        api.kb(tmp_path / name, out=old)
    assert contents(old) == contents(KB)
    assert {path.name for path in tmp_path.iterdir()} == {"kb", name}


@pytest.mark.parametrize("stray", ["notes.txt", "corpus/notes.txt"])
def test_a_folder_with_the_users_own_files_is_not_replaced(tmp_path, old, stray):
    (tmp_path / "c.csv").write_text(CATALOGUE)
    (old / stray).write_text("mine")
    with pytest.raises(InputError, match=f"holds {stray}"):
        api.kb(tmp_path / "c.csv", out=old)
    assert (old / stray).read_text() == "mine"


@pytest.mark.slow
def test_a_catalogue_needs_only_the_light_install(tmp_path):
    (tmp_path / "c.csv").write_text(CATALOGUE)
    (tmp_path / "c.obo").write_text("[Term]\nid: A:1\nname: Gout\n")
    duckdb.sql("SELECT 'P1' AS id, 'Pox' AS name").write_parquet(str(tmp_path / "c.parquet"))
    files = sorted(tmp_path.iterdir())
    absent = "gensim joblib matplotlib pandas pyarrow sklearn snakemake torch yaml"
    code = f"import sys; sys.modules |= dict.fromkeys({absent.split()}); "
    code += "from kbrisk.cli import main; main(['kb', '--out', *sys.argv[1:]])"
    subprocess.run([sys.executable, "-c", code, tmp_path / "kb", *files], check=True)
    assert KnowledgeBase.open(tmp_path / "kb").names(["D3", "A:1", "P1"]) == ["Flu", "Gout", "Pox"]


@pytest.mark.parametrize("format", [1, 2])
def test_a_damaged_file_is_named(tmp_path, format):
    root = shutil.copytree(KB, tmp_path / "kb")
    if format == 2:
        (tmp_path / "c.csv").write_text("id,name,title\n1,a,Paris")
        api.kb([*write_wiki(tmp_path), tmp_path / "c.csv"], out=root)
    for name, whole in contents(root).items():
        is_header = name.name == "header.json"
        named = str(root / (name.parent if is_header else name))
        for damaged in (b"", whole[: len(whole) // 2], whole[:-2], bytes(len(whole))):
            (root / name).write_bytes(damaged)
            with pytest.raises(InputError, match=named):
                KnowledgeBase.open(root)
        if name.suffix == ".npy":  # of the right size and shape, so only its content tells
            (root / name).write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
            with pytest.raises(InputError, match=str(name)):
                KnowledgeBase.open(root).verify()
        (root / name).write_bytes(whole)
    assert main(["kb", "--verify", str(root)]) == 0


@pytest.mark.slow
def test_the_table_of_costs_has_a_row_for_each_source(tmp_path):
    (tmp_path / "c.csv").write_text(CATALOGUE)
    measure_kb_speed(write_wiki(tmp_path), [tmp_path / "c.csv"], "s", tmp_path / "out.csv")
    rows = table(tmp_path / "out.csv")
    assert [(row["source"], row["entities"]) for row in rows] == [("dump", "9"), ("c.csv", "3")]
    assert all(float(row["peak_mb"]) > 50 for row in rows)
