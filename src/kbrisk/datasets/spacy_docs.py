"""spaCy's documents, which are known by their attributes, so that spaCy need not be installed."""

from typing import Any


def is_doc(item: Any) -> bool:
    """Whether something is a `spacy.tokens.Doc`."""
    return hasattr(item, "ents") and hasattr(item, "user_data")


def as_record(doc: Any, position: int) -> dict[str, Any]:
    """A document in our JSON. Its id is `user_data["id"]`, or else its position."""
    mentions = [
        {
            "start": span.start_char,
            "end": span.end_char,
            "text": span.text,
            "entity": span.kb_id_,
            "type": span.label_,
        }
        for span in doc.ents
    ]
    return {"id": doc.user_data.get("id", position), "text": doc.text, "mentions": mentions}
