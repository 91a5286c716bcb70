"""The printed names of what no config names. A study's own labels take precedence."""

NAMES = {
    # Linkers.
    "prior": "Prior",
    "local": "Local",
    "global": "Global",
    "dca": "DCA",
    # Those that the built-in model is tried on.
    "refined": "ReFinED",
    "spel": "SpEL",
    "rel": "REL",
    "wat": "WAT",
    "spotlight": "Spotlight",
    "genre": "GENRE",
    "gpt": "ChatEL",
    "blink": "BLINK",
    "chen": "Chen et al., NCBI",
    "s2aff": "S2AFF",
    "fasttext": "fastText",
    "ensemble": "Ensemble",
    "ror_api": "ROR API",
    "text2term": "text2term",
    "hunflair2": "HunFlair2",
    "pubtator": "PubTator",
    # What a linker gives the audit.
    "scores": "All scores",
    "score": "One score",
    "candidates": "Ranked candidates",
    "entity": "Entity only",
    # Relatedness, and its measures.
    "link_measure": "Link measure",
    "pages": "Vectors from pages",
    "pages_and_links": "Vectors from pages and links",
    "spearman": "Spearman",
    "ndcg@1": "NDCG@1",
    "ndcg@5": "NDCG@5",
    "ndcg@10": "NDCG@10",
    "map": "MAP",
    # Splits.
    "validation": "Validation",
    "test": "Test",
}
_RECIPES = {
    "paper": "Paper's recipe",
    "tuned": "Paper's recipe, tuned",
    "learnrisk": "LearnRisk's recipe",
    "learnrisk_tuned": "LearnRisk's recipe, tuned",
}
_CONTROLS = {"random": "Control: random mentions", "margin": "Control: lowest margins"}


def adaptation_name(recipe: str, selection: str) -> str:
    """The printed name of a way of adapting."""
    return _CONTROLS.get(selection) or _RECIPES[recipe]
