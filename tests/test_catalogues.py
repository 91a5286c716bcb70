"""Catalogues as people and programs lay them out."""

import re
import shlex

import duckdb
import pytest

from kbrisk import api
from kbrisk.errors import InputError
from kbrisk.kb.build.entries import Entry, read_catalogues
from kbrisk.kb.knowledge_base import KnowledgeBase


@pytest.fixture
def read(tmp_path):
    def entries(text, **columns):
        (tmp_path / "c.csv").write_bytes(text.encode())
        return read_catalogues([tmp_path / "c.csv"], columns)

    return entries


@pytest.mark.parametrize(
    "cell",
    [
        "sea mew|gull, grey",
        "sea mew\ngull, grey",
        "sea mew |\r\n\r\n gull,  grey\r\n",
        "['sea mew', 'gull, grey']",
        "['sea mew'\n 'gull, grey']",
        "('sea mew', 'gull, grey')",
        'c(""sea mew"", ""gull, grey"")',
        '[ ""sea\\u0020mew"", ""gull, grey"" ]',
    ],
)
def test_aliases_are_the_same_however_they_are_separated(read, caplog, cell):
    rows = f'id,name,aliases\n1,Gull,"{cell}"\n2,Tern,"tern, common"\n3,Auk,[]\n'
    assert [entry.aliases for entry in read(rows)] == [
        ["sea mew", "gull, grey"],
        ["tern, common"],
        [],
    ]
    assert "one alias" not in caplog.text


@pytest.mark.parametrize("cell", ["mew, cob", "mew;cob"])
def test_commas_between_aliases_get_a_message(read, caplog, cell):
    assert read(f'id,name,aliases\n1,Gull,"{cell}"\n')[0].aliases == [cell]
    assert f"line 2: {cell!r} is read as one alias" in caplog.text


def test_a_row_for_each_name_gives_aliases(read):
    rows = "id,name,url\n1,Gull,\n2,Tern,\n1,mew,u\n1,cob,u\n2,stern,\n3,Auk,\n3,Auk,\n4,Loon,\n"
    assert read(rows) == [
        Entry("1", "Gull", ["mew", "cob"], url="u"),
        Entry("2", "Tern", ["stern"]),
        Entry("3", "Auk", []),
        Entry("4", "Loon", []),
    ]
    with pytest.raises(InputError, match="line 10: the id '1' is repeated .* another url"):
        read(rows + "1,Seagull,v\n")
    with pytest.raises(InputError, match="is repeated"):  # ids that a spreadsheet has cut
        read("id,name\n" + "".join(f"{n % 3 + 1}.2E+15,n{n}\n" for n in range(6)))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1.500", "0.25", "3"], [1.5, 0.25, 3]), (["1.500", "2.250"], [1.5, 2.25])],
)
def test_a_point_marks_decimals_where_the_column_shows_it(read, cells, expected):
    rows = "".join(f"{n};a;{cell}\n" for n, cell in enumerate(cells))
    assert [entry.popularity for entry in read(f"id;name;popularity\n{rows}")] == expected


@pytest.mark.parametrize("other", ["12", "0,5"])
def test_a_point_that_may_mark_thousands_is_refused(read, other):
    with pytest.raises(InputError, match="line 3: the point in '1.500'"):
        read(f"id;name;popularity\n1;a;{other}\n2;b;1.500\n")


def test_a_row_of_totals_is_no_entity(read):
    rows = "id,name,popularity\nSum,Addition,2\nTotal,,2\n"
    assert [entry.id for entry in read(rows)] == ["Sum"]


@pytest.mark.parametrize("name", ["Ross’s gull", "Ross's gull"])
def test_a_curled_apostrophe_matches_a_straight_one(tmp_path, name):
    (tmp_path / "c.csv").write_bytes(f"id,name\n1,{name}\n".encode())
    api.kb(tmp_path / "c.csv", out=tmp_path / "kb")
    priors = KnowledgeBase.open(tmp_path / "kb").priors(["Ross's gull", "Ross’s gull"], 1)
    assert priors == [{"1": 1.0}] * 2


def names(entries):
    return {entry.id: [entry.name, *entry.aliases] for entry in entries}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("id,name,synonym\n1,Gull,mew\n2,Auk,\n1,Gull,cob\n", {}),
        ("id,name,is_preferred\n1,mew,N\n2,Auk,Y\n1,Gull,Y\n1,cob,N\n", {}),
        ("id,name,obsolete\n1,cob,1\n1,Gull,0\n2,Auk,0\n1,mew,0\n", {"aliases": "name"}),
        (
            "id,conceptId,term\n7,1,Gull\n8,2,Auk\n9,1,mew|cob\n",
            {"id": "conceptId", "aliases": "term"},
        ),
    ],
)
def test_a_terminology_gives_each_entity_its_names(read, text, columns):
    entries = read(text, **columns)
    assert names(entries) == {"1": ["Gull", "mew", "cob"], "2": ["Auk"]}
    assert not any(entry.obsolete for entry in entries)


def test_most_entities_of_a_terminology_may_have_one_name(read):
    rows = "".join(f"{n % 100},name {n}\n" for n in range(105))
    assert names(read(f"id,name\n{rows}"))["4"] == ["name 4", "name 104"]


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("Birds, 2024\nClass ID\tPreferred Label\tKind\n1\tGull\tx\n1\tmew\tx\n", "'Kind'"),
        ("CUI|STR|LAT\n1|Gull|ENG\n1|mew|ENG\n", "'CUI', 'STR', 'LAT'"),
    ],
)
def test_a_refusal_lists_the_columns_and_shows_the_flag_that_reads_them(tmp_path, text, listed):
    def flag(error):
        return shlex.split(re.search("--columns (.*)", str(error.value))[1])[0]

    (path := tmp_path / "c.txt").write_text(text)
    with pytest.raises(
        InputError, match=f"no column id, name. Its columns are .*{listed}"
    ) as error:
        api.kb(path, out=tmp_path / "kb")
    with pytest.raises(InputError, match="is repeated") as second:  # only once, so maybe a slip
        api.kb(path, out=tmp_path / "kb", columns=flag(error))
    api.kb(path, out=tmp_path / "kb", columns=flag(second))
    kb = KnowledgeBase.open(tmp_path / "kb")
    assert (kb.names(["1"]), kb.aliases(["1"])) == (["Gull"], [["mew"]])


def test_a_named_column_must_be_there(read):
    with pytest.raises(InputError, match="no column 'gloss'"):
        read("id,name,description\n1,Gull,A bird\n", description="gloss")


def test_parquet_keeps_its_lists_and_types_in_one_file_or_several(tmp_path):
    table = """SELECT *, now() AS saved FROM (VALUES
        (7.0::DOUBLE, 'Gull', ['a|b', NULL, 'it''s "c"'], 1.500::DOUBLE, false, NULL),
        (8.0, 'Mew', NULL, 'nan', true, 7)
    ) t(code, label, aliases, popularity, is_obsolete, replaced_by)"""
    (parts := tmp_path / "parts").mkdir()
    duckdb.sql(table).write_parquet(str(tmp_path / "c.parquet"))
    for code in (7, 8):
        duckdb.sql(f"{table} WHERE code = {code}").write_parquet(str(parts / f"{code}.parquet"))
    for path in (tmp_path / "c.parquet", parts):
        assert read_catalogues([path], {"id": "code"}) == [
            Entry("7", "Gull", ["a|b", 'it\'s "c"'], popularity=1.5),
            Entry("8", "Mew", [], obsolete=True, replaced_by=["7"]),
        ]
    api.kb(parts, out=tmp_path / "kb", columns={"id": "code"})
    assert KnowledgeBase.open(tmp_path / "kb").obsolete(["7", "8"]) == {"8": (["7"], [])}


@pytest.mark.parametrize(
    ("query", "kept", "message"),
    [
        ("SELECT 1 AS id, [{'value': 'Gull'}] AS name", None, "row 1: name holds records"),
        ("SELECT NULL AS id, 'Gull' AS name", None, "row 1: the id is empty"),
        ("SELECT 1 AS id, 'Gull' AS name", -9, "c.parquet: damaged"),
    ],
)
def test_bad_parquet_names_its_cause(tmp_path, query, kept, message):
    duckdb.sql(query).write_parquet(str(path := tmp_path / "c.parquet"))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=message):
        read_catalogues([path])
