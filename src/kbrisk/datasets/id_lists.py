"""Lists where one id or a cell of text is expected, as people and programs write them."""

import ast
import json
import re
from typing import Any

_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|c?\((.*)\)|(?:character|set)\(0?()\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")
_STRING = re.compile(rf"""({_QUOTED})(\s+(?=['"]))?""")
_CODE = re.compile(r"[\w:./-]*\d[\w:./-]*")
# D1|D2. A comma or a plus could also be a part of a number, so it joins only ids with letters.
_JOINED = re.compile(r"\s*(?:[|;]|[,+](?=\s*[A-Za-z]))\s*")


def _from_python(text: str) -> Any:
    text = _NUMPY_SCALAR.sub(r"\1", text)
    # Python would join the strings in NumPy's ['a' 'b'].
    text = _STRING.sub(lambda found: found[1] + "," * bool(found[2]), text)
    return json.loads(json.dumps(ast.literal_eval(text)))  # tuples become lists


def _literal(text: str) -> Any:
    for parse in (json.loads, _from_python):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def from_cell(cell: Any) -> list[Any] | dict[str, Any] | None:
    """The list or the object that a cell holds or spells; otherwise None."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list | dict) else None
    if not (found := _BRACKETED.fullmatch(cell := cell.strip())):
        return None
    inside = found[found.lastindex or 0]
    if cell[0] != "(" and '"' not in inside:  # "(1984)" and "[REC]" are titles
        parts = re.split(r"\s*[,;]\s*|\s+", inside.strip())
        if all(map(_CODE.fullmatch, parts)):
            return list(parts)
    if cell[0] == "(" and not inside.startswith(("'", '"', "(")):
        return None
    for text in (f"[{inside}]", cell):
        if isinstance(value := _literal(text), list | dict):
            return value
    return None


def as_list(value: Any) -> list[Any] | None:
    """The items of an entity or a gold that is a list; None if it is one id."""
    if isinstance(value, str) and value[-1:] not in "]})":
        if not any(map(value.__contains__, "|;,+ ")):  # a short way for nearly all
            return None
        parts = _JOINED.split(value.strip())
        if len(parts) > 1 and all(map(_CODE.fullmatch, parts)):
            return list(parts)
    listed = from_cell(value)
    return listed if isinstance(listed, list) else None
