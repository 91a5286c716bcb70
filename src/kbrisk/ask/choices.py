"""The default models, and the other choices of `kbrisk ask`. The command's help imports this."""

ENGLISH = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "tagger": "dslim/distilbert-NER"}
MULTILINGUAL = {
    "encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "tagger": "Davlan/distilbert-base-multilingual-cased-ner-hrl",
}
OFF = "none"  # in the place of a model, the search or the cache's folder
QUICK, FULL = "quick", "full"
SEARCHES = (QUICK, FULL, OFF)
# For a language model: links to ask about, seconds to wait for a reply, and requests at a time.
TOP, TIMEOUT, PARALLEL = 200, 120, 4
