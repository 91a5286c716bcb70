"""The commands' arguments."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any

from kbrisk.ask.choices import ENGLISH, OFF, PARALLEL, SEARCHES, TIMEOUT, TOP
from kbrisk.version import __version__

_LINKS = "in any format of docs/formats.md: files, a folder, or - for standard input"

Commands = Any  # what add_subparsers gives, which has no public type


def _add_reading(command: ArgumentParser) -> None:
    command.add_argument("--format", help="the name of the input's format, if it is not recognised")
    command.add_argument(
        "--skip-bad-spans",
        action="store_true",
        help="leave out spans that do not fit their text, instead of refusing the file",
    )


def _add_columns(
    command: ArgumentParser, example: str = "mention=term,entity=code,gold=checked"
) -> None:
    command.add_argument(
        "--columns",
        metavar="OURS=YOURS,...",
        help=f"your own names for the columns that kbrisk reads, as in {example}",
    )


def _add_scores(command: ArgumentParser) -> None:
    command.add_argument(
        "--scores",
        choices=("lower", "higher"),
        default=SUPPRESS,
        help="whether lower or higher scores are better, if the file does not show it",
    )


def _add_reading_links(command: ArgumentParser) -> None:
    _add_reading(command)
    _add_columns(command)
    _add_scores(command)


def _add_against(command: ArgumentParser | Commands) -> None:
    command.add_argument(
        "--against",
        action="append",
        metavar="FILE",
        help="another linker's output on the same documents, or an opinion from kbrisk ask; may be "
        "repeated",
    )


def _add_verdicts(command: ArgumentParser, *, required: bool) -> None:
    command.add_argument(
        "--verdicts",
        nargs="+",
        action="extend",
        required=required,
        metavar="FILE",
        help="checked links: a filled-in sample or ranking, or the review page's export",
    )


def _add_review(command: ArgumentParser, *, needs_verdicts: bool) -> None:
    """The arguments that all commands of the review loop share."""
    command.add_argument("predictions", nargs="+", metavar="PREDICTIONS", help=f"links, {_LINKS}")
    _add_verdicts(command, required=needs_verdicts)
    _add_against(command)
    command.add_argument("--model", help="a model from kbrisk fit; by default, the built-in one")
    command.add_argument("--kb", metavar="DIR", help="a knowledge base, for names and evidence")
    _add_reading_links(command)


def _add_audit(commands: Commands) -> None:
    audit = commands.add_parser(
        "audit",
        help="rank links, riskiest first",
        description="Rank a linker's links by their risk of being wrong. This needs no labels and "
        "no network.",
    )
    audit.add_argument("--out", required=True, metavar="CSV", help="the ranking to write")
    audit.add_argument("--html", metavar="PAGE", help="also write a review page")
    audit.add_argument("--missed", metavar="CSV", help="also list mentions that were not linked")
    audit.add_argument(
        "--max-error",
        type=float,
        metavar="RATE",
        help="accept links without review up to this error rate, such as 0.05; needs --verdicts "
        "on a sample",
    )
    audit.add_argument(
        "--distinct",
        action="store_true",
        help="list each pair of mention and entity once, with its count",
    )
    audit.set_defaults(collect=False)
    _add_review(audit, needs_verdicts=False)


def _add_ask(commands: Commands) -> None:
    ask = commands.add_parser(
        "ask",
        help="get a second opinion from models that read",
        description="Get a second opinion on the links from small pretrained models, or with "
        "--llm from a language model. Give the result to other commands as --against.",
    )
    ask.add_argument("predictions", nargs="+", metavar="PREDICTIONS", help=f"links, {_LINKS}")
    ask.add_argument("--out", required=True, metavar="JSONL", help="the opinion to write")
    ask.add_argument("--kb", metavar="DIR", help="a knowledge base, for names and better entities")
    ask.add_argument(
        "--cache",
        metavar="DIR",
        help=f"where answers are kept, or {OFF}; by default $KBRISK_CACHE, or your cache folder",
    )
    ask.set_defaults(collect=False)
    _add_reading(ask)
    _add_columns(ask)
    _add_scores(ask)
    small = ask.add_argument_group("small models on this machine")
    for job, usual in ENGLISH.items():
        small.add_argument(
            f"--{job}",
            metavar="MODEL",
            help=f"a model on the Hugging Face hub, its folder, or {OFF}; by default {usual}",
        )
    small.add_argument(
        "--multilingual", action="store_true", help="use default models for many languages"
    )
    small.add_argument(
        "--search",
        choices=SEARCHES,
        help="how to search the --kb for better entities; quick, the default, encodes only a "
        "shortlist of the names in a large one",
    )
    large = ask.add_argument_group("a language model instead")
    large.add_argument("--llm", metavar="MODEL", help="ask the language model of this name instead")
    large.add_argument(
        "--base-url",
        metavar="URL",
        help="the OpenAI-compatible server to send the text to; by default OPENAI_BASE_URL. Put "
        "any key in the environment variable KBRISK_API_KEY",
    )
    large.add_argument(
        "--top", type=int, metavar="N", help=f"ask about the N riskiest links; by default {TOP}"
    )
    large.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"how long to wait for each reply; by default {TIMEOUT}",
    )
    large.add_argument(
        "--parallel", type=int, metavar="N", help=f"requests at a time; by default {PARALLEL}"
    )
    large.add_argument("--model", metavar="DIR", help="a fitted model, to find the riskiest links")
    _add_against(large)


def _add_sample(commands: Commands) -> None:
    sample = commands.add_parser(
        "sample",
        help="draw links to check",
        description="Draw a random sample of links for a person to check. Give --verdicts to add "
        "a round to an earlier sample.",
    )
    sample.add_argument(
        "--size", required=True, type=int, metavar="N", help="how many links, such as 400"
    )
    sample.add_argument(
        "--out", required=True, metavar="FILE", help="the sample to write, as .jsonl or .csv"
    )
    sample.add_argument("--html", metavar="PAGE", help="also write a page to check them on")
    sample.add_argument(
        "--max-error",
        type=float,
        metavar="RATE",
        help="design the sample for accepting links at this error rate, instead of for an estimate",
    )
    sample.add_argument("--seed", type=int, default=0, help="the random seed; by default 0")
    sample.add_argument(
        "--abstentions",
        type=int,
        default=0,
        metavar="N",
        help="also draw this many mentions that have no entity, to estimate recall",
    )
    _add_review(sample, needs_verdicts=False)


def _add_estimate(commands: Commands) -> None:
    estimate = commands.add_parser(
        "estimate",
        help="say how many links are wrong, by a sample",
        description="Estimate how many links are wrong, with a 95% interval, from the verdicts on "
        "a sample.",
    )
    estimate.add_argument("--out", metavar="JSON", help="also write the figures to this file")
    _add_review(estimate, needs_verdicts=True)


def _add_report(commands: Commands) -> None:
    report = commands.add_parser(
        "report",
        help="write a page on where and why the linker errs",
        description="Write a page on how often, why and where the linker errs, and propose rules "
        "to fix its errors.",
    )
    report.add_argument("--out", required=True, metavar="PAGE", help="the HTML file to write")
    report.add_argument("--fixes", metavar="CSV", help="also write rules for kbrisk apply")
    report.add_argument(
        "--by",
        action="append",
        metavar="COLUMN",
        help="break the errors down by this column, instead of by each that has few values; "
        "may be repeated",
    )
    _add_review(report, needs_verdicts=False)


def _add_apply(commands: Commands) -> None:
    apply = commands.add_parser(
        "apply",
        help="write the links back, corrected",
        description="Write the links back with the corrections from verdicts, from rules, or from "
        "both.",
    )
    apply.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="the file to write, or a folder if the links are in several files",
    )
    apply.add_argument(
        "--auto",
        action="store_true",
        help="also give unchecked links their alternative, if the sample shows a gain",
    )
    apply.set_defaults(collect=False)
    apply.add_argument("--fixes", metavar="CSV", help="rules from kbrisk report, or your own")
    _add_review(apply, needs_verdicts=False)


def _add_compare(commands: Commands) -> None:
    compare = commands.add_parser(
        "compare",
        help="say whether a new version is better",
        description="Say whether NEW is better than OLD. First draw a sample of their differences "
        "with --size, and then give its --verdicts.",
    )
    compare.add_argument(
        "old", metavar="OLD", help="the old version's links, as a file or a folder"
    )
    compare.add_argument("new", metavar="NEW", help="the new version's, on the same documents")
    action = compare.add_mutually_exclusive_group()
    action.add_argument(
        "--size", type=int, metavar="N", help="draw this many of the differences, such as 200"
    )
    action.add_argument(
        "--fail-if-worse",
        action="store_true",
        help="exit with 3 if the verdicts show NEW to be worse",
    )
    compare.add_argument(
        "--out", metavar="FILE", help="the sample to write or, without --size, the figures as JSON"
    )
    compare.add_argument("--html", metavar="PAGE", help="also write a page to check the sample on")
    compare.add_argument("--seed", type=int, default=0, help="the random seed; by default 0")
    _add_verdicts(compare, required=False)
    compare.add_argument("--kb", metavar="DIR", help="a knowledge base, for names and other ids")
    _add_reading_links(compare)


def _add_serve(commands: Commands) -> None:
    serve = commands.add_parser(
        "serve",
        help="open a review page with a search of a large --kb",
        description="Serve a review page on this computer, so that it can search a knowledge base "
        "that is too large for the page itself.",
    )
    serve.add_argument("page", metavar="PAGE", help="a page that --html wrote")
    serve.add_argument(
        "--kb",
        required=True,
        metavar="DIR",
        help="the knowledge base that the page was written with",
    )
    serve.add_argument(
        "--port", type=int, default=SUPPRESS, help="the port on 127.0.0.1; by default 8737"
    )


def _add_fit(commands: Commands) -> None:
    fit = commands.add_parser(
        "fit",
        help="improve the built-in model with checked links",
        description="Learn from one linker's checked links, and store a model for its later files.",
    )
    fit.add_argument("labelled", nargs="+", metavar="LABELLED", help=f"links, {_LINKS}")
    fit.add_argument(
        "--gold",
        action="append",
        metavar="FILE",
        help="a separate file with the gold entities; give one for each LABELLED",
    )
    _add_verdicts(fit, required=False)
    fit.add_argument("--kb", metavar="DIR", help="a knowledge base, for names and evidence")
    fit.add_argument("--out", required=True, metavar="MODEL", help="the model folder to write")
    fit.add_argument(
        "--seed", type=int, default=0, help="the random seed for fitting; by default 0"
    )
    _add_against(fit)
    _add_reading_links(fit)


def _add_kb(commands: Commands) -> None:
    kb = commands.add_parser(
        "kb",
        help="build a knowledge base from a dump or a catalogue",
        description="Build a knowledge base from a catalogue, an ontology, Wikidata or a dump of "
        "Wikipedia. Give either --out or --verify.",
    )
    kb.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="catalogues, OBO files, or the files of a dump"
    )
    kb.add_argument("--wiki", help="download this wiki's latest dump, such as simplewiki")
    kb.add_argument(
        "--wikidata",
        action="append",
        metavar="PREDICTIONS",
        help="fetch this file's entities from Wikidata; may be repeated",
    )
    kb.add_argument(
        "--contact",
        metavar="ADDRESS",
        help="your e-mail address or web page, which Wikimedia asks for",
    )
    kb.add_argument(
        "--mirror",
        action="append",
        metavar="URL",
        help="download the dump from here; may be repeated",
    )
    kb.add_argument("--wikidata-url", metavar="URL", help="use this copy of Wikidata")
    kb.add_argument(
        "--cores",
        type=int,
        metavar="N",
        help="how many processes; by default one per core, and at most one per 2 GB of memory",
    )
    action = kb.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", metavar="DIR", help="the folder to write")
    action.add_argument(
        "--verify", metavar="DIR", help="instead of building, check this knowledge base for damage"
    )
    _add_reading(kb)
    _add_columns(kb, "id=code,name=term")
    _add_scores(kb)


def _add_link(commands: Commands) -> None:
    link = commands.add_parser(
        "link",
        help="link marked mentions, and give each a risk",
        description="Link marked mentions with a study's linker, and give each link a risk. This "
        "needs the full install.",
    )
    link.add_argument("documents", nargs="+", metavar="DOCUMENTS", help=f"mentions, {_LINKS}")
    link.add_argument("--out", required=True, metavar="JSONL", help="the linked documents to write")
    link.add_argument(
        "--rerank",
        action="store_true",
        help="let a second model choose among the linker's candidates",
    )
    link.add_argument("--model", required=True, help="a study's model, such as results/demo/model")
    link.add_argument("--kb", metavar="DIR", help="its knowledge base, if that has moved")
    _add_reading(link)
    _add_columns(link)


def parser() -> ArgumentParser:
    """Each command's arguments are named as those of its function in `kbrisk.api`."""
    whole = ArgumentParser(
        prog="kbrisk", description="Rank an entity linker's links by their risk of being wrong."
    )
    whole.add_argument("--version", action="version", version=f"kbrisk {__version__}")
    commands = whole.add_subparsers(dest="command", required=True)
    loop = _add_audit, _add_sample, _add_estimate, _add_report, _add_apply, _add_compare
    for add in (*loop, _add_ask, _add_fit, _add_kb, _add_link):
        add(commands)
    _add_serve(commands)
    commands.add_parser(
        "run",
        help="run the workflow here, with Snakemake's arguments",
        description="Run the research workflow in this folder. It takes Snakemake's arguments, "
        "and needs the full install.",
    )
    return whole
