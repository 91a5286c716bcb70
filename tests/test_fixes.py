"""Checking a link once: what its verdict does for its repeats, in the ranking and through rules."""

import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from openpyxl import Workbook
from reviewed import write

from kbrisk import api
from kbrisk.audit.model import Model
from kbrisk.datasets.formats import read_input
from kbrisk.documents import TEST, VALIDATION
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.risk.audit.repeats import SIGNALS, signals
from kbrisk.study.audits.repeats import fit_repeat_weights, try_repeats

HEADER = "mention,entity,replace_with\n"


def document(id, *links):
    """Each link is its words, its entity, and any more keys."""
    text, mentions = "", []
    for words, entity, *more in links:
        span = {"start": len(text), "end": len(text) + len(words), "entity": entity}
        mentions.append(span | dict(*more))
        text += f"{words} and "
    return {"id": id, "text": text, "mentions": mentions}


GENES = [
    document("a", ("apoE", "11816"), ("apoE", "11816"), ("CAT", "847"), ("cat", "847")),
    document("b", ("apoE", "11816"), ("CAT", "847"), ("cat", "847"), ("renin", "5972")),
    document("c", ("apoE", "11816"), ("cat", "847"), ("apoE", "348")),
]
AS_LINKED = [mention["entity"] for own in GENES for mention in own["mentions"]]


def verdicts(**said):
    """`a1="348"` is a gold for document a's second link."""
    return [
        d | {"mentions": own}
        for d in GENES
        if (
            own := [
                m | {"gold": said[key]}
                for n, m in enumerate(d["mentions"])
                if (key := f"{d['id']}{n}") in said
            ]
        )
    ]


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def entities(documents):
    return [mention["entity"] for own in documents for mention in own["mentions"]]


@pytest.fixture
def fixes(tmp_path):
    return tmp_path / "fixes.csv"


@pytest.mark.parametrize(
    ("said", "proposed"),
    [
        ({}, {}),
        ({"a0": "348"}, {"apoE": "348"}),
        ({"a0": "348", "b0": "11816"}, {}),
        ({"a0": "348", "b0": "349"}, {}),
        ({"a3": "NIL"}, {}),
        ({"a3": "NIL", "b2": "NIL"}, {"cat": "NIL"}),
    ],
)
def test_a_rule_is_proposed_only_where_the_verdicts_agree(said, proposed, fixes):
    api.report(GENES, verdicts(**said) or None, fixes=fixes)
    rows = table(fixes)
    assert list(rows[0]) == [
        "mention",
        "entity",
        "replace_with",
        "links",
        "checked",
        "checked_wrong",
    ]
    assert {row["mention"]: row["replace_with"] for row in rows if row["replace_with"]} == proposed
    assert sum(int(row["links"]) for row in rows) == len(AS_LINKED)
    assert sum(int(row["checked"]) for row in rows) == len(said)


def test_rules_change_their_repeats_once_and_a_verdict_outranks_them(fixes):
    fixes.write_text(HEADER + "apoE,11816,348\napoE,348,1\ncat,847,nil\nrenin,5972,\n")
    fixed = api.apply(GENES, verdicts(a1="11816", b0="349"), fixes=fixes)
    assert entities(fixed) == [
        "348",
        "11816",
        "847",
        None,
        "349",
        "847",
        None,
        "5972",
        "348",
        None,
        "1",
    ]
    first = fixed[0]["mentions"][0]
    assert (first["original_entity"], first["corrected_by"]) == ("11816", "rule")


def test_rules_apply_to_a_later_file_in_its_own_format(fixes, tmp_path, caplog):
    api.report(GENES, verdicts(a0="348"), fixes=fixes)
    later, out = tmp_path / "later.csv", tmp_path / "out.csv"
    later.write_text("mention,entity,week\napoE,11816,2\nApoe,11816,2\n")
    api.apply(later, fixes=fixes, out=out)
    assert [(row["entity"], row["week"]) for row in table(out)] == [("348", "2"), ("11816", "2")]
    next_week = [document("d", ("apoE", "11816"))]
    assert entities(api.apply(next_week, verdicts(a0="348"), fixes=fixes)) == ["348"]
    with pytest.raises(api.InputError):
        api.apply(next_week, verdicts(a0="348"))
    api.apply([{"mention": "Apoe", "entity": "11816"}], fixes=fixes)
    assert "'apoE' does not match 'Apoe'" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Fixes for May\n\nMention;Entity;Replace with;Note\r\n apoE ;11816; 348 ;mouse\r\n;;;\r\n",
        HEADER + "apoE,11816.0,348.0\ncat,847,\n",
        HEADER + "apoE,11816,348\ncat,847\nrenin,5972,NA\nTotal,,\n",
        HEADER + 'apoE,"11,816",348\napoE,"11,816",348\n',
        None,
    ],
)
def test_rules_are_read_as_people_save_them(text, fixes):
    if text:
        fixes.write_text(text)
    else:
        book, fixes = Workbook(), fixes.with_suffix(".xlsx")
        for row in (HEADER.strip().split(","), ["apoE", 11816, 348], ["cat", 847]):
            book.active.append(row)
        book.save(fixes)
    assert entities(api.apply(GENES, fixes=fixes)) == [
        id.replace("11816", "348") for id in AS_LINKED
    ]


def test_zeros_that_a_spreadsheet_took_off_are_put_back(fixes):
    fixes.write_text(HEADER + "flu,487,12\n")
    assert entities(api.apply([document("a", ("flu", "0487"))], fixes=fixes)) == ["0012"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("apoE,11816,348\napoE,11816,349\n", "line 3.*line 2.*Keep one"),
        ("apoE,11816,ask Ann\n", "line 2.*no id"),
        ("apoE,11816,none\n", "line 2.*Write NIL"),
        ("apoE,11816,4.7E+17\n", "line 2.*spreadsheet"),
        ("apoE,1.18e4,348\n", "line 2.*whole numbers"),
        ("2-Sep,4735,348\n", "line 2.*'SEPT2'"),
        (",11816,348\n", "line 2.*needs its mention"),
    ],
)
def test_an_unclear_rule_is_refused_with_its_line(rows, words, fixes):
    fixes.write_text(HEADER + rows)
    with pytest.raises(api.InputError, match=words):
        api.apply([*GENES, document("d", ("SEPT2", "4735"))], fixes=fixes)


def test_no_command_erases_a_persons_rules(fixes, tmp_path):
    api.report(GENES, fixes=fixes)
    for _ in range(2):
        api.report(GENES, verdicts(a0="348"), fixes=fixes)
    proposed = fixes.read_text()
    for edited in (proposed.replace("cat,847,", "cat,847,NIL"), proposed.replace(",348,4", ",,4")):
        fixes.write_text(edited)
        with pytest.raises(api.InputError, match="would erase"):
            api.report(GENES, verdicts(a0="348"), tmp_path / "report.html", fixes=fixes)
        with pytest.raises(api.InputError, match="Name a new file"):
            api.apply(GENES, fixes=fixes, out=fixes)
        assert fixes.read_text() == edited and not (tmp_path / "report.html").exists()


def test_the_signals_count_other_links_verdicts():
    random, model = np.random.default_rng(0), Model.built_in(KnowledgeBase.empty())
    rows = [(d, random.choice(["x", "X", "y"]), random.choice(["1", "2"])) for d in "abc" * 9]
    rows.sort()
    documents = [document(d, *((str(w), str(e)) for own, w, e in rows if own == d)) for d in "abc"]
    pairs = model.pairs(model.links(read_input(documents).documents))
    seen, right = random.random((2, len(rows))) < 0.5
    found = signals(replace(pairs, split=np.where(seen, VALIDATION, TEST), correct=right & seen))
    for n, (doc, words, entity) in enumerate(rows):
        counts = Counter()
        for m, (other_doc, other_words, other) in enumerate(rows):
            if m != n and seen[m] and other == entity:
                kind = "entity_" * (words.lower() != other_words.lower())
                where = "in_document" if doc == other_doc else "elsewhere"
                counts[f"{kind}{'right' if right[m] else 'wrong'}_{where}"] += 1
        assert [round(np.expm1(found[name][n])) for name in SIGNALS] == [counts[s] for s in SIGNALS]


def test_a_rejected_links_repeats_lead_the_ranking_and_those_beside_it_first():
    ranked = api.audit(GENES, verdicts=verdicts(a0="348", a2="847", b3="5972"))
    assert [(j.mention, j.entity) for j in ranked[:3]] == [("apoE", "11816")] * 3
    assert all("was checked, and was wrong" in j.reasons[0] for j in ranked[:3])
    order = [j.doc for j in ranked[:3]]
    assert order.index("a") < order.index("b")


def test_a_ranking_of_distinct_links_counts_them_and_is_read_as_verdicts(tmp_path):
    out = tmp_path / "ranked.csv"
    ranked, every = api.audit(GENES, out=out, distinct=True), api.audit(GENES)
    assert {(j.mention, j.entity): j.links for j in ranked} == Counter(
        (j.mention, j.entity) for j in every
    )
    sums = [
        sum(j.risk**2 for j in every if (j.mention, j.entity) == (d.mention, d.entity))
        for d in ranked
    ]
    rows = table(out)
    assert sums == sorted(sums, reverse=True) and [int(r["links"]) for r in rows] == [
        j.links for j in ranked
    ]
    with out.open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*rows[0], "gold"])
        writer.writeheader()
        writer.writerows(row | {"gold": row["entity"]} for row in rows)
    again = api.audit(GENES, verdicts=out, distinct=True)
    assert [j.checked for j in again] == [j.links == 1 for j in again]


def test_every_link_near_the_top_has_a_reason():
    assert all(j.reasons for j in api.audit(GENES))
    plain = [document(str(n), ("Lima", "Lima", {"score": n})) for n in range(300)]
    ranked = api.audit(plain)
    assert all(j.reasons for j in ranked[:100]) and not ranked[-1].reasons


def test_a_link_to_an_obsolete_id_leads_and_is_never_accepted(tmp_path):
    terms = [(f"term {n}", f"T:{n}", {"score": n}) for n in range(600)]
    catalogue = "".join(
        f"{id},{name},{'true' * (n >= 590)}\n" for n, (name, id, _) in enumerate(terms)
    )
    (tmp_path / "terms.csv").write_text("id,name,obsolete\n" + catalogue)
    api.kb(tmp_path / "terms.csv", out=tmp_path / "kb", cores=1)
    links, kb = [document(id, (name, id, more)) for name, id, more in terms], tmp_path / "kb"
    obsolete = {id for _, id, _ in terms[590:]}
    assert {j.entity for j in api.audit(links, kb=kb)[:10]} == obsolete
    sample = api.sample(links, 200, kb=kb, max_error=0.5)
    for mention in (mention for own in sample for mention in own["mentions"]):
        mention["gold"] = mention["entity"]
    accepted = {
        j.entity for j in api.audit(links, kb=kb, verdicts=sample, max_error=0.5) if j.accept
    }
    assert accepted == {id for _, id, _ in terms[:590]}


def test_the_trial_counts_what_rules_mend_and_break(tmp_path):
    # Each wrong link has five repeats, of which the rule mends four and breaks one.
    def links(n):
        golds = ["9"] * 5 + [f"1{n}"] if n % 2 else [f"1{n}"] * 6
        return [(f"gene {n}", f"1{n}", {"gold": g, "score": k}) for k, g in enumerate(golds)]

    path = tmp_path / "links.jsonl"
    write(path, [document(str(n), *links(n)) for n in range(20)])
    weights, out = tmp_path / "weights.json", tmp_path / "repeats.csv"
    fit_repeat_weights([path], 20, 2, weights)
    fitted = json.loads(weights.read_text())["weights"]
    assert fitted["wrong_in_document"] > 0 > fitted["right_in_document"]
    try_repeats([path], weights, [{"linker": "ours"}], 20, 2, 1, "test", out)
    (row,) = table(out)
    assert [int(row[name]) for name in ("errors", "mended_at_once", "broken_at_once")] == [
        50,
        50,
        10,
    ]
    # The second batch checks rejected links again, where a second verdict tests their rule.
    assert int(row["checks"]) == 20 and int(row["checked_wrong"]) > int(row["rules"]) > 0
    assert (int(row["mended"]), int(row["broken"])) == (5 * int(row["rules"]), int(row["rules"]))
