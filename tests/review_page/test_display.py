"""What the page shows, and where."""

import pytest
from helpers import KB, SCRIPT
from pages import in_chromium_only, numbered, rows_of, write_page
from selenium.webdriver import Keys

from kbrisk.datasets.formats import read_documents
from kbrisk.documents import Document, Mention
from kbrisk.kb.knowledge_base import KnowledgeBase

slow = pytest.mark.slow

RISK = {
    "error_probability": 0.9512,
    "score": 0.3141,
    "alternative": "Likely",
    "alternative_probability": 0.7071,
    "reasons": ["A rival is close"],
    "accept": True,
    "opinions": {"wat": "Another", "spel": None},
    "overlaps": {"genre": "w0 is"},
}


class Catalogue(KnowledgeBase):
    def descriptions(self, keys):
        return [f"About {key}." for key in keys]

    def urls(self, keys):
        return ["javascript:void(0)" for _ in keys]


def marked(id, left, mention, right):
    span = Mention(len(left), len(left + mention), entity="E")
    return Document(id, left + mention + right, [span])


def test_text_stays_text(browser, awkward, tmp_path):
    documents = read_documents(awkward)
    rows = rows_of(documents, reasons=[SCRIPT, "<!--<script>"], opinions={SCRIPT: "Plato"})
    browser.open(write_page(tmp_path, documents, rows[::-1], kb=KnowledgeBase.open(KB)))
    assert browser.texts("#list .name") == ["Aristotle", SCRIPT, "=1+1"]
    assert browser.texts("#reasons li") == [SCRIPT, "<!--<script>"]
    assert browser.driver.title == "Review of links.jsonl"
    address = browser.find("#entity a").get_attribute("href")
    assert address == "https://en.wikipedia.org/wiki/Aristotle"


@slow
def test_the_page_says_what_its_numbers_mean_and_who_chose_what(browser, tmp_path):
    documents = numbered(2)
    browser.open(write_page(tmp_path, documents, rows_of(documents, **RISK), kb=Catalogue(None)))
    assert browser.text("#risk") == "95% chance that this link is wrong"
    assert browser.text("#status").endswith("2 accepted unreviewed")
    assert browser.find("#accepted").is_displayed()
    tags = ["linker's score 0.314", "not linked by spel", "genre marked “w0 is”"]
    assert browser.texts("#entity .tag") == tags
    assert [" ".join(text.split()) for text in browser.texts("#options li")] == [
        "1 Likely likeliest alternative: 71% chance that it is right About Likely.",
        "2 Another chosen by wat About Another.",
        "3 O0 linker's score 0.4 About O0.",
    ]
    assert not browser.texts("a")  # only a web address becomes a link

    browser.open(write_page(tmp_path, documents, rows_of(documents, error_probability=None)))
    assert "not how likely it is to be wrong" in browser.text("#task")
    assert "%" not in browser.text("body")


@slow
def test_a_verdict_passes_over_accepted_links(browser, tmp_path):
    documents = numbered(4)
    rows = [row | {"accept": row["doc"] in "13"} for row in rows_of(documents)]
    browser.open(write_page(tmp_path, documents, rows))
    browser.keys("a")
    assert browser.text("#passage mark") == "w2"
    browser.keys("a")
    assert "checked or accepted" in browser.text("#end")
    browser.find("option[value=accepted]").click()
    assert browser.texts("#list .name") == ["w1", "w3"]


@slow
@pytest.mark.parametrize("size", [(360, 640), (640, 360)], ids=["phone", "zoomed"])
def test_on_a_small_screen_each_link_can_be_seen(browser, tmp_path, size):
    documents = [marked(str(n), "Before. " * 40, "mention", " After." * 40) for n in range(3)]
    documents[1].mentions[0].entity = "https://example.org/" + "long" * 20
    browser.resize(*size)
    browser.open(write_page(tmp_path, documents, rows_of(documents, **RISK | {"accept": False})))
    browser.keys("j")
    for key in "adk":
        browser.keys(key)
        assert browser.is_seen("#passage mark") and browser.is_seen("#entity .name"), key
        assert browser.run("return document.body.scrollWidth <= innerWidth")
    assert browser.text("#status").startswith("1 of 3")


@slow
def test_arabic_runs_leftwards_and_chinese_keeps_its_context(browser, tmp_path):
    chinese = marked("zh", "很久以前" * 100 + " 我们在", "北京", "住 " + "了很多年" * 100)
    arabic = marked("ar", "BBC: زار الرئيس مدينة ", "Paris", " يوم الجمعة الماضي")
    browser.open(write_page(tmp_path, [arabic, chinese]))
    before, mention, after = browser.run(
        """return [...document.querySelector("#passage").childNodes].map((node) => {
          const range = new Range();
          range.selectNode(node);
          return range.getBoundingClientRect().x;
        })"""
    )
    assert before > mention > after
    browser.keys("j")
    assert all(200 < len(side) < 230 for side in browser.text("#passage").split("北京"))
    browser.keys("d")
    assert browser.text("#passage") == chinese.text


@slow
def test_the_verdicts_buttons_stay_still_from_link_to_link(browser, tmp_path):
    documents = [marked(str(n), "", "mention", ".") for n in range(2)]
    documents.insert(1, marked("long id " * 30, "Before. " * 40, "long " * 40, " After." * 40))
    documents[1].mentions[0].entity = "A long name " * 20
    for document in documents:
        document.mentions[0].candidates = {"Rival": None}
    rows = rows_of(documents)
    rows[1] |= RISK | {"accept": False, "alternative": None}
    browser.open(write_page(tmp_path, documents, rows, kb=Catalogue(None)))
    tops = browser.run(
        """const top = (selector) => document.querySelector(selector).getBoundingClientRect().top;
        return [..."xxkkj"].map((key) => {
          document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
          return [top("#verdicts"), top("#options button")];
        })"""
    )
    assert browser.text("#status").startswith("2 of 3") and tops == [tops[0]] * 5


@slow
def test_a_search_lists_mentions_first_and_ignores_accents(browser, tmp_path):
    texts = [("In Paris, ", "Beyonce"), ("", "Paris Hilton"), ("", "Łódź"), ("", "Paris")]
    documents = [marked(str(n), left, text, ".") for n, (left, text) in enumerate(texts)]
    browser.open(write_page(tmp_path, documents))
    expected = {"Paris": ["Paris", "Paris Hilton", "Beyonce"], "Beyoncé": ["Beyonce"]}
    for wanted, found in (expected | {"lodz": ["Łódź"]}).items():
        browser.keys("/", wanted, Keys.ENTER)
        assert browser.texts("#list .name") == found


@slow
def test_the_arrows_scroll_the_whole_document(browser, tmp_path):
    documents = [marked(str(n), "", "mention", "\nA line." * 99) for n in range(2)]
    browser.open(write_page(tmp_path, documents))
    browser.keys("d", Keys.DOWN)
    assert browser.text("#document") == "0" and browser.find("#passage").get_property("scrollTop")
    browser.keys("d", Keys.DOWN)
    assert browser.text("#document") == "1"


@slow
@in_chromium_only
def test_a_term_is_shown_without_a_document(browser, tmp_path):
    terms = read_documents([{"mention": "Oslo", "entity": "Q585"}])
    browser.open(write_page(tmp_path, terms + numbered(1)))
    assert (browser.text("#passage"), browser.text("#document")) == ("Oslo", "")
    browser.keys("a")
    assert browser.text("#document") == "0"


@in_chromium_only
def test_twenty_thousand_links_show_one_page_and_are_searchable(browser, tmp_path):
    browser.open(write_page(tmp_path, numbered(20_000)))
    assert len(browser.texts("#list li")) == 50
    browser.keys("/W19999")
    assert browser.text("#rank") == "Place 20,000 of 20,000 by risk"
