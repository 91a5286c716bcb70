"""The manual: the audit's commands run as they are written, and every link leads somewhere."""

import bz2
import json
import re
import shlex
import socketserver
from dataclasses import fields
from pathlib import Path

import pytest
from helpers import FORMAT1, ROOT, table
from loopback import publish, serving
from test_kb_wikidata import server  # noqa: F401
from wikis import xml

from kbrisk import api
from kbrisk.audit import missed
from kbrisk.audit.examples import located
from kbrisk.audit.report import ranking
from kbrisk.cli import main
from kbrisk.cli.reference import command_reference
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_documents
from kbrisk.io.csv_output import write_csv
from kbrisk.study.reporting.pages import render_page

CITIES = ["Paris", "Oslo", "Rome", "Lima", "Bern", "Riga"]


def page(name):
    return (ROOT / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def commands(name):
    """A page's kbrisk commands. test_compare.py runs the one script among them."""
    shell = "".join(block for block in blocks(name, "sh") if not block.startswith("#!"))
    return re.findall(r"^kbrisk (.*)", shell.replace("\\\n", ""), re.MULTILINE)


def run(line, *more):
    """A comment such as "# exits with 3" states any status other than 0."""
    status = re.search(r"# exits with (\d)", line)
    assert main([*shlex.split(line, comments=True), *more]) == int(status[1] if status else 0), line


def documents(wrong_every=4):
    """Thirty documents with two links each, and a third mention that is not linked."""
    for number in range(30):
        text = " and ".join(CITIES[(number + n) % 6] for n in range(3))
        mentions = []
        for n, word in enumerate(list(re.finditer(r"[A-Z]\w+", text))[:2]):
            is_wrong = (number + n) % wrong_every == 0
            entity = f"Q{CITIES.index(word[0]) + 1 + 10 * is_wrong}"
            mentions.append({"start": word.start(), "end": word.end(), "entity": entity})
        yield {"id": str(number), "text": text, "mentions": mentions}


def save(records, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    jsonl.write(records, Path(name))


def review(sample):
    """Play the reviewer, who saves the verdicts as checked.jsonl."""
    for document in sample:
        for mention in document["mentions"]:
            words = document["text"][mention["start"] : mention["end"]]
            mention["gold"] = f"Q{CITIES.index(words) + 1}"
    save(sample, "checked.jsonl")


def review_the_sample():
    review([json.loads(line) for line in Path("sample.jsonl").read_text().splitlines()])


def fill_in(name, column, value, out):
    rows = [row | {column: value} for row in table(Path(name))]
    write_csv(rows, list(rows[0]), Path(out))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own_files():
    """Small files, under the names that the how-to pages give to the user's own."""
    for name in ("links.jsonl", "next-week.jsonl", "released.jsonl", "links/part.jsonl"):
        save(documents(), name)
    for name in ("other.jsonl", "new.jsonl"):
        save(documents(wrong_every=7), name)
    review(list(documents())[:15])


def test_the_tutorial_does_what_it_says(capsys):
    lines = commands("docs/audit.md")
    for line in [*lines, *(line for line in commands("README.md") if line not in lines)]:
        if "example:" in line:
            run(line)
        if line.startswith("audit") and "--max-error" in line:
            rows = table(Path("ranked.csv"))
    assert all("example:" in line for line in lines)
    assert f"the {len(rows):,} links" in page("docs/audit.md")
    unchecked = [row for row in rows if row["checked"] == "False"]
    assert sum(row["accept"] == "True" for row in unchecked) > len(unchecked) / 3
    assert all(row["error_probability"] for row in unchecked)
    assert json.loads(Path("estimate.json").read_text())["checked"] == 400
    assert any(row["replace_with"] for row in table(Path("fixes.csv")))
    assert Path("to-check.html").is_file()
    advice = "run: kbrisk compare example:links fixed.jsonl --verdicts example:verdicts CHECKED"
    assert advice in capsys.readouterr().err
    drawn, checked = (
        {(d.id, m.start) for d in read_documents(path) for m in d.mentions}
        for path in (Path("sample.jsonl"), located("example:verdicts"))
    )
    # Another CPU may round a few risks across the border between two strata.
    assert len(drawn & checked) > 380, "Run `snakemake example`, and copy its files to the package."


@pytest.mark.parametrize("name", ["review-loop", "compare"])
def test_the_pages_that_check_a_sample(own_files, name):
    first, *others = commands(f"docs/{name}.md")
    if name == "review-loop":  # it draws 400 links, and then 100 more
        save([d | {"id": f"{n}-{d['id']}"} for n in range(9) for d in documents()], "links.jsonl")
        save([d | {"id": f"0-{d['id']}"} for d in documents(wrong_every=7)], "other.jsonl")
    run(first)
    review_the_sample()
    for line in others:
        run(line)


def test_the_page_on_the_report(own_files):
    *first, again = commands("docs/report.md")
    for line in first:
        run(line)
    fill_in("first.csv", "gold", "Q1", "first.csv")
    run(again)


def test_the_page_on_formats(own_files):
    Path("matches.csv").write_text("affiliation,predicted_ror_id\nMIT,042nb2s44\nCERN,01ggx4157\n")
    for line in commands("docs/formats.md"):
        run(line)


def test_the_page_on_the_ranking(own_files, study_model):
    unlinked = read_documents(FORMAT1 / "linked.jsonl.gz")[:1]
    save(map(jsonl.as_record, unlinked), "results/demo/example/predictions.jsonl")
    Path("results/demo/model").symlink_to(study_model)
    for line in commands("docs/ranking.md"):
        run(line)


def test_the_page_on_missed_mentions(own_files):
    terms = "".join(f"term {n},{f'Q{n + 1}' * (n < 420)}\n" for n in range(530))
    Path("terms.csv").write_text(f"mention,entity\n{terms}")
    listing, applying, sampling, estimating = commands("docs/missed.md")
    run(listing)
    fill_in("missed.csv", "verdict", "yes", "missed.csv")
    run(applying)
    assert {len(d.mentions) for d in read_documents(Path("corrected.jsonl"))} == {3}
    run(sampling)
    fill_in("sample.csv", "gold", "Q1", "checked.csv")
    run(estimating)


def test_the_pages_on_knowledge_bases_and_serving(own_files, server, monkeypatch):  # noqa: F811
    (catalogue,) = blocks("docs/knowledge-bases.md", "csv")
    Path("catalogue.csv").write_text(catalogue)
    Path("pato.obo").write_text("format-version: 1.2\n\n[Term]\nid: PATO:0000014\nname: color\n")
    with serving() as site:
        publish(site, "content", [bz2.compress(xml(wiki="simplewiki").encode())], wiki="simplewiki")
        for line in commands("docs/knowledge-bases.md"):
            words = line.split()
            local = ["--mirror", site.url, "--cores", "1"] * ("--wiki" in words)
            run(line, *local, *["--wikidata-url", server.url] * ("--wikidata" in words))
    api.audit([{"mention": "Paris", "entity": "Paris"}], kb="kb", html="review.html")
    monkeypatch.setattr(socketserver.BaseServer, "serve_forever", lambda self: None)
    (line,) = commands("docs/review-page.md")
    run(line, "--port", "0")


def test_the_python_example_and_functions(capsys):
    exec(*blocks("docs/commands.md", "python"), {})
    assert len(capsys.readouterr().out.splitlines()) == 10
    assert [name for name in api.__all__ if f"`{name}" not in page("docs/commands.md")] == []


def test_the_reference_has_every_column_and_key():
    keys = [field.name for kind in (api.Estimate, api.Comparison) for field in fields(kind)]
    names = {*ranking.COLUMNS, *missed.COLUMNS, *keys}
    assert names - set(re.findall(r"`(\w+)`", page("docs/outputs.md"))) == set()


def test_the_reference_for_commands_follows_the_parser():
    reference = command_reference()
    render_page(ROOT / "docs/commands.md.jinja", "", Path("page.md"), **reference)
    assert page("docs/commands.md") == Path("page.md").read_text("utf-8"), (
        "Run: snakemake docs/commands.md --cores 1 --force"
    )
    for command in reference["commands"]:
        assert command["description"] and all(argument.meaning for argument in command["own"])


def without_code(path):
    return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)


def exists(path, anchor):
    """Anchors are made from headings as GitHub makes them."""
    if not anchor or not path.is_file():
        return path.exists()
    headings = re.findall(r"^#+ (.*)", without_code(path), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def test_every_link_in_a_page_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("config/*.md")]
    links = [
        (path, *link)
        for path in pages
        for link in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", without_code(path))
    ]
    assert len(links) > 100
    assert [
        f"{path.name}: {file}#{anchor}"
        for path, file, anchor in links
        if not exists(path.parent / file if file else path, anchor)
    ] == []


def test_every_page_that_the_code_names_exists():
    patterns = "src/**/*.py", "workflow/**/*.py", "rules/*.smk", "config/*.yaml", "Makefile"
    named = {
        link
        for pattern in patterns
        for path in ROOT.glob(pattern)
        for link in re.findall(r"(docs/[\w-]+\.md)(?!\.\w)#?([\w-]*)", path.read_text("utf-8"))
    }
    assert named and [link for link in named if not exists(ROOT / link[0], link[1])] == []
