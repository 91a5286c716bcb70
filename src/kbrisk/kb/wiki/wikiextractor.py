"""Articles' text and links by wikiextractor, the tool that the paper used.

It is under the AGPL, so it runs as a program of its own, and none of its code is imported.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.sax import saxutils

from kbrisk.errors import InputError
from kbrisk.kb.wiki.dump import Page, dump_files, read_pages
from kbrisk.kb.wiki.link_rules import LinkRules, link_rules
from kbrisk.kb.wiki.markup import CLOSE, OPEN
from kbrisk.kb.wiki.site import read_site
from kbrisk.kb.wiki.wikitext import Article
from kbrisk.progress import progress

_PROGRAM = (sys.executable, "-m", "wikiextractor.WikiExtractor")
_OPTIONS = ("--json", "--links", "--no-templates", "--html-safe", "", "--processes", "1", "-o", "-")
# wikiextractor reads a dump line by line, and needs each tag on a line of its own. It drops the
# articles whose titles start with the name of the templates' namespace, and none can start with #.
_HEADER = """<mediawiki>
<siteinfo>
<namespace key="10">#</namespace>
</siteinfo>
"""
_PAGE = """<page>
<title>{title}</title>
<ns>0</ns>
<id>{number}</id>
<text>{text}</text>
</page>
"""
_QUOTE = {'"': "&quot;"}
_COLON = "&#58;"
_TARGET_WITH_COLON = re.compile(r"\[\[([^\[\]|:\n]*+:[^\[\]|\n]*+)(?=(\|)|\]\])")
_LINK = r'<a href="([^"]*+)">((?:[^<\n]++|<(?!/a>|a href="))*+)</a>'
_LINK_TAG = re.compile(r'<a href="[^"]*+">|</a>')
# A character reference can give our own marks, or half of a surrogate pair.
_NOT_TEXT = re.compile(f"[{OPEN}{CLOSE}\ud800-\udfff]")


def _hide_colons(wikitext: str, rules: LinkRules) -> str:
    """Escape the colons in links to articles, or wikiextractor deletes "[[Star Trek: Voyager]]"."""

    def hide(link: re.Match[str]) -> str:
        return link[0].replace(":", _COLON) if rules.article(link[1], bool(link[2])) else link[0]

    return _TARGET_WITH_COLON.sub(hide, wikitext)


def _write_articles(pages: Iterable[Page], rules: LinkRules, out: Path) -> None:
    """Write a dump without redirects, in which a page's id is its position."""
    with out.open("w", encoding="utf-8") as file:
        file.write(_HEADER)
        for number, page in enumerate(page for page in pages if not page.redirect):
            title = saxutils.escape(" ".join(page.title.split()), _QUOTE)
            text = saxutils.escape(_hide_colons(page.text, rules), _QUOTE)
            file.write(_PAGE.format(title=title, number=number, text=text))
        file.write("</mediawiki>\n")


def run_wikiextractor(dump: list[Path], shard: int, shards: int, out: Path) -> None:
    """Write wikiextractor's output, a line of JSON an article, for shard `shard` of `shards`."""
    files = dump_files(dump)
    rules = link_rules(read_site(files))
    with tempfile.TemporaryDirectory() as scratch, out.open("wb") as file:
        articles = Path(scratch, "articles.xml")
        _write_articles(progress(read_pages(files, shard, shards), "pages"), rules, articles)
        subprocess.run([*_PROGRAM, *_OPTIONS, articles], stdout=file, stderr=sys.stderr, check=True)


def read_texts(path: Path) -> Iterator[str]:
    """Each article's text in a file of `run_wikiextractor`. Asking for one too many is an error."""
    number = 0
    with path.open(encoding="utf-8") as file:
        for line in file:
            article = json.loads(line)
            if article["id"] != str(number):
                break
            yield article["text"]
            number += 1
    raise InputError(
        f"{path}, line {number + 1}: wikiextractor left out an article. Its log may say why. "
        "Delete the file and run again, or set `extractor: builtin`."
    )


def _target(href: str, rules: LinkRules) -> str | None:
    """The article that a link leads to. Its address is percent-encoded over XML's escapes."""
    written = saxutils.unescape(unquote(href), {"&quot;": '"'})
    # The colons of articles' titles are hidden, so one that shows leads to another site.
    if ":" in written or written.startswith("//"):
        return None
    return rules.article(written.replace(_COLON, ":"))


def with_text(parsed: Article, text: str, rules: LinkRules) -> Article:
    """An article with wikiextractor's text and links in place of our parser's.

    The links that wikiextractor drops, with the lists, tables and templates that they stand in,
    remain as asides. Those of a disambiguation page are nearly all of this kind.
    """
    anchors: list[str] = []
    targets: list[str] = []
    written = set(parsed.anchors + parsed.aside_anchors)

    def mark(link: re.Match[str]) -> str:
        anchor, target = " ".join((link[2] + link[3]).split()), _target(link[1], rules)
        if not (anchor and target):
            return link[2] + link[3]
        # Italics come out as quotation marks, which are then no part of the name.
        anchors.append(anchor if anchor in written else anchor.replace('"', "") or anchor)
        targets.append(target)
        return OPEN + anchor + CLOSE

    trail = f"[{rules.trail_letters}]*+" if rules.trail_letters else ""
    text = _LINK_TAG.sub("", re.sub(f"{_LINK}({trail})", mark, _NOT_TEXT.sub("", text)))

    kept, aside_anchors, aside_targets = Counter(targets), [], []
    for anchor, target in zip(
        parsed.anchors + parsed.aside_anchors, parsed.targets + parsed.aside_targets, strict=True
    ):
        if kept[target]:
            kept[target] -= 1
        else:
            aside_anchors.append(anchor)
            aside_targets.append(target)
    return replace(
        parsed,
        text=text,
        anchors=anchors,
        targets=targets,
        aside_anchors=aside_anchors,
        aside_targets=aside_targets,
    )
