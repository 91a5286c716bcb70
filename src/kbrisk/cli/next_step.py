"""The command that each command suggests when it ends."""

import shlex
from pathlib import Path
from typing import Any

from kbrisk.io.parts import is_in_parts


def _file(path: str | None, placeholder: str) -> str:
    """A file for a later command, which cannot read what went through a pipe."""
    return placeholder if path in (None, "-") else shlex.quote(str(path))


def _same_links(options: dict[str, Any], *more_verdicts: str) -> str:
    """The arguments that give a later command the same links, evidence and verdicts."""
    words = [_file(path, "PREDICTIONS") for path in options["predictions"]]
    for name in ("model", "kb", "format", "columns", "scores"):
        if options.get(name):
            words += [f"--{name}", shlex.quote(options[name])]
    words += ["--skip-bad-spans"] * options["skip_bad_spans"]
    words += [f"--against {_file(path, 'OTHER')}" for path in options["against"] or ()]
    verdicts = [*(_file(path, "VERDICTS") for path in options["verdicts"] or ()), *more_verdicts]
    return " ".join(words + ["--verdicts"] * bool(verdicts) + verdicts)


def _corrected(links: list[str]) -> str:
    """A name for the corrected links, which keeps their format."""
    if is_in_parts(links):
        return "corrected"
    suffix = Path(links[0].lower().removesuffix(".gz")).suffix
    is_kept = suffix in (".csv", ".tsv", ".parquet", ".txt", ".pubtator", ".json")
    return "corrected" + (suffix if is_kept else ".csv" if suffix == ".xlsx" else ".jsonl")


def _next_in_loop(command: str, options: dict[str, Any]) -> str:
    same, rate = _same_links(options), options.get("max_error")
    aim = f" --max-error {rate:g}" if rate else ""
    if command == "sample":
        # A page's export lacks the sample's order, which a sample in JSON Lines has.
        has_order = options["html"] and ".json" in options["out"].lower()
        checked = _same_links(options, *[shlex.quote(options["out"])] * bool(has_order), "CHECKED")
        later = f"audit {checked}{aim} --out ranked.csv" if rate else f"estimate {checked}"
        return f"check each drawn link, save the verdicts as CHECKED, and run: kbrisk {later}"
    if command == "apply":
        same = _same_links(options | {"model": None})
        return f"kbrisk fit {same} --out MODEL, for a better ranking of this linker's next file"
    if command == "estimate":
        return f"kbrisk audit {same} --max-error 0.05 --out ranked.csv --html review.html"
    if options["verdicts"]:
        more = _same_links(options, "MORE")
        return (
            "check the links at the top, save those verdicts as MORE, and run: "
            f"kbrisk apply {more} --out {_corrected(options['predictions'])}"
        )
    return (
        "check the links at the top. To learn how many are wrong, and which need no review: "
        f"kbrisk sample {same} --size 400{aim} --out sample.jsonl --html sample.html"
    )


def _after_compare(options: dict[str, Any], result: Any) -> str:
    of_new = options | {"predictions": [options["new"]], "against": None}
    both = f"kbrisk compare {_file(options['old'], 'OLD')}"
    if options["size"] and result:
        return (
            "check each drawn mention, save the verdicts as CHECKED, and run: "
            f"{both} {_same_links(of_new, 'CHECKED')}"
        )
    if options["size"]:
        return f"{both} {_same_links(of_new)}"
    if result.net["low"] < result.net["high"] and result.net["low"] <= 0 <= result.net["high"]:
        return f"{both} {_same_links(of_new)} --size 200 --out more.jsonl --html more.html"
    audit = _same_links(of_new | {"against": [options["old"]] * bool(result.differing)})
    return f"kbrisk audit {audit} --out ranked.csv --html review.html"


def _after_report(options: dict[str, Any]) -> str:
    same = _same_links(options)
    if not options["verdicts"]:
        return f"kbrisk sample {same} --size 400 --out sample.jsonl --html sample.html"
    if not options["fixes"]:
        return f"kbrisk report {same} --out {_file(options['out'], 'PAGE')} --fixes fixes.csv"
    fixes, out = _file(options["fixes"], "FIXES"), _corrected(options["predictions"])
    return f"edit {fixes}, and run: kbrisk apply {same} --fixes {fixes} --out {out}"


def next_step(command: str, options: dict[str, Any], result: Any = None) -> str:
    """What to do after a command that was given those options, and gave that result."""
    if command == "compare":
        return _after_compare(options, result)
    if command == "ask":
        against = [*(options["against"] or ()), options["out"]]
        same = _same_links(options | {"against": against, "verdicts": None})
        return f"kbrisk audit {same} --out ranked.csv --html review.html"
    if command == "report":
        return _after_report(options)
    if command == "apply" and not options["verdicts"]:
        return f"kbrisk audit {_file(options['out'], 'LINKS')} --distinct --out ranked.csv"
    if command in ("audit", "sample", "estimate", "apply"):
        return _next_in_loop(command, options)
    if command == "serve":
        return "kbrisk apply LINKS --verdicts EXPORT --out FILE, with the page's export"
    out = _file(options["out"], "LINKS")
    scores = f" --scores {options['scores']}" if "scores" in options else ""
    columns = f" --columns {shlex.quote(options['columns'])}" if options.get("columns") else ""
    model = "MODEL/reranked" if options.get("rerank") else "MODEL"
    return {
        "kb": f"kbrisk audit PREDICTIONS --kb {out}{scores} --out ranked.csv",
        "fit": f"kbrisk audit PREDICTIONS --model {out}{columns}{scores} --out ranked.csv"
        " --html review.html",
        "link": f"kbrisk audit {out} --model {model} --out ranked.csv",
    }[command]
