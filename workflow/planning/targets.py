"""The tables and figures, their captions, and their copies at the top of results/."""

from pathlib import Path

import yaml

from planning.source import ROOT

_PAPER_METHODS = ("baseline", "confidnet", "trustscore", "learnrisk", "kbrisk")

# A caption's {seeds} is the study's number of seeds.
_SPREAD = "the scorers' {seeds} seeds, with one linker and one split of the documents"
_TABLE1 = f"p-values of the t-test between KBRisk and each method, in distribution, over {_SPREAD}."
_TABLE2 = (
    "AUROC out of distribution, and p-values of the t-test between KBRisk and each method. "
    f"Means and tests are over {_SPREAD}."
)
_FIG4 = "ROC curves in distribution, with their AUROC."
_CROSSFIT = (
    "Cross-fitted AUROC, with a linker for each fold, and KBRisk's lead over each method. "
    "The 95% intervals cover the documents and the linker's training."
)
_OURS = " With the methods that the paper lacks, of which some have fewer seeds."
_CHANGE = (
    "Each adapted linker is compared with itself before. The band is a 95% interval over "
    "trainings of the linker, with one split of the documents."
)
TABLES = {
    "table1": _TABLE1,
    "table1_extended": _TABLE1 + _OURS,
    "table2": _TABLE2,
    "table2_extended": _TABLE2 + _OURS,
    "crossfit": _CROSSFIT,
    "crossfit_extended": _CROSSFIT + _OURS,
    "crossfit_subsets": "Cross-fitted AUROC in distribution, on parts of each source.",
    "replication": "Cross-fitted results with other seeds for the vectors, topics and linkers.",
    "table3": "AUROC as KBRisk's components are added one by one.",
    "table4": "AUROC and number of rules as groups of metrics are added.",
    "table5": "One mention's risk, as LearnRisk and KBRisk explain it.",
    "table6": "The strongest keywords and topics of some entities.",
    "table7": "Share of the gold entities that the knowledge base has evidence for.",
    "linkers": "Micro-F1 of the linkers, and how often a candidate is right.",
    "adaptation": "Paired change in F1 from transductive adaptation, by recipe, with two controls.",
    "claims": "The paper's claims, judged on cross-fitted results.",
    "sensitivity": "Each claim under other open choices, and with other seeds.",
    "cross_validation": "AUROC on the first source's validation documents, cross-validated.",
    "adaptation_controls": "Links that adaptation gains on validation documents, and a ceiling.",
    "selective": "AURC, and the share of errors found by reviewing the riskiest links.",
    "risk_by_linker": "AUROC in distribution for each linker.",
    "reranking": "What a reranker adds to a linker, cross-validated on the validation documents.",
    "plus_ablation": "AUROC of kbrisk_plus without each of its ideas.",
    "covariance": "AUROC with a full and with a low-rank covariance.",
    "audit": "The audit of outside linkers: fitted on half of the documents, tested on the rest.",
    "no_labels": "AUROC of the audit without labels, by models that never saw the linker.",
    "review_loop": "The review loop on linkers' outputs, with the gold as reviewer.",
    "comparisons": "kbrisk compare on each two outside linkers, with the gold as reviewer.",
    "deep_ed/relatedness": "Entity relatedness by the link measure and by entity vectors.",
    "deep_ed/aida": "Micro-F1 on the first source's test split, with 95% intervals over seeds.",
    "deep_ed/other_sets": "Micro-F1 on the other test sets, with 95% intervals over seeds.",
    "deep_ed/by_frequency": "Accuracy of the global model by the gold entity's number of links.",
    "deep_ed/by_prior": "Accuracy of the global model by the gold entity's prior.",
}
FIGURES = {
    "fig1": "The ROC curves of two methods.",
    "fig2": "The method, from a knowledge base's evidence to an adapted linker.",
    "fig3": "VaR and CVaR of a truncated normal distribution.",
    "fig4": f"{_FIG4} Means and standard deviations are over {_SPREAD}.",
    "fig4_extended": f"{_FIG4} Means are over {_SPREAD}.{_OURS}",
    "fig5": f"Change in F1 from transductive adaptation, in distribution. {_CHANGE}",
    "fig6": f"Change in F1 from transductive adaptation, out of distribution. {_CHANGE}",
    "crossfit": "KBRisk's cross-fitted lead in AUROC over each method, with 95% intervals.",
    "fig7": "Covariance of the risk features that weigh most for the example mention.",
    "fig8": "Held-out perplexity of LDA by number of topics.",
    "risk_coverage": "Error rate among the links kept, as the riskiest are set aside.",
    "rule_curve": "AUROC and training time by number of rules.",
    "audit_curve": "AUROC of the audit by number of checked links.",
}
ON_REQUEST = ("rule_curve", "covariance")  # they are about speed, and not part of the paper
# These train the linker further or anew, or look inside KBRisk, which a linker may not allow.
OF_TRAINED_LINKER = (
    "adaptation",
    "claims",
    "crossfit",
    "replication",
    "sensitivity",
    "table5",
    "fig5",
    "fig6",
    "fig7",
)
_CHOSEN, _COPIED = Path("results/.study"), Path("results/.copied")


def data_of(name: str) -> list[str]:
    """The CSV files that a table or figure is made from. An extended one has none of its own."""
    name = name.removesuffix("_extended")
    return [f"{name}.csv", *["fig4_curves.csv"] * (name == "fig4")]


def left_out(name: str) -> list[str]:
    """The scorers that a table or figure leaves to its extended form: those that we added.

    A user's own scorer is in both.
    """
    if f"{name}_extended" not in TABLES | FIGURES:
        return []
    defaults = yaml.safe_load((ROOT / "config/defaults.yaml").read_bytes())
    return [s["name"] for s in defaults["scorers"] if s["name"] not in _PAPER_METHODS]


def files(without: tuple[str, ...] = ()) -> list[str]:
    """The files of every table and figure, less those whose names start as in `without`."""
    found = []
    for names, suffixes in ((TABLES, ("md", "tex")), (FIGURES, ("png", "pdf"))):
        for name in names:
            found += [*data_of(name), *(f"{name}.{suffix}" for suffix in suffixes)]
    found.append("provenance.json")
    return [name for name in dict.fromkeys(found) if not name.startswith(without)]


def choose_study(name: str) -> str:
    """A file that is newer than every copy from another study. Copies depend on it."""
    if not _CHOSEN.exists() or _CHOSEN.read_text() != name:
        _CHOSEN.parent.mkdir(exist_ok=True)
        _CHOSEN.write_text(name)
    return str(_CHOSEN)


def clear_copies(name: str) -> None:
    """Remove another study's copies. The originals stay in that study's folder."""
    if _COPIED.exists() and _COPIED.read_text() != name:
        for copy in [*(Path("results", f) for f in files()), *Path("results/scores").glob("*/*")]:
            copy.unlink(missing_ok=True)
    _COPIED.write_text(name)


def closing_words(name: str, started: float) -> str:
    """What to print after a run: Table 2, if that run made it."""
    table = Path("results", name, "table2.md")
    copies = [path for path in (table, Path("results/table2.csv")) if path.exists()]
    if not table.exists() or max(path.stat().st_mtime for path in copies) < started:
        return ""
    words = "\n" + table.read_text(encoding="utf-8")
    if name == "demo":
        words += (
            "\nThis was the demo: 106 Wikipedia articles. Its figures say nothing about the paper."
            "\nA real study for a laptop, which downloads all that it needs:\n"
            "  snakemake results/table2.csv --cores 2 --configfile config/open.yaml"
            ' --config dump="{contact: you@example.org}"\n'
            "With your own copy of the benchmarks, and the paper's experiment on a cluster:\n"
            "  snakemake results/table2.csv --cores 16 --configfile config/benchmarks.yaml"
            " --config data_dir=FOLDER\n"
            "  snakemake results/table2.csv --cores 16 --configfile config/paper.yaml"
            ' --config dump="{contact: you@example.org}"\n'
        )
    return words
