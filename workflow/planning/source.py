"""The package's source: which modules a script imports, and what settings a class takes."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A wheel carries the workflow inside the package.
PACKAGE = ROOT.parent if ROOT.name == "_workflow" else ROOT / "src" / "kbrisk"


def file_of(module: str) -> Path | None:
    base = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)


def _statements(body: list) -> Iterator[ast.AST]:
    """Like ast.walk, but much faster, as it leaves expressions alone."""
    for node in body:
        yield node
        for block in ("body", "orelse", "handlers", "finalbody"):
            yield from _statements(getattr(node, block, []))


@cache
def imports(path: Path) -> frozenset[str]:
    found = set()
    for node in _statements(ast.parse(path.read_bytes(), path).body):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            found |= {node.module} | {f"{node.module}.{alias.name}" for alias in node.names}
    return frozenset(found)


def closure(*paths: Path) -> set[Path]:
    """The files, and every module of the package that they import, directly or not."""
    found, waiting = set(), list(paths)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            own = (name for name in imports(path) if name.startswith("kbrisk."))
            waiting += filter(None, map(_cached_file_of, own))
    return found


_cached_file_of = cache(file_of)


@cache
def code(script: str, *modules: str) -> str:
    """A hash of all that a script runs. As a parameter, it reruns a rule when any of that changes.

    `modules` are those that the script imports by name at run time.
    """
    named = filter(None, (file_of(f"kbrisk.{module}") for module in modules))
    files = closure(ROOT / "workflow" / "scripts" / f"{script}.py", *named)
    return text_hash(*files)


def text_hash(*files: Path) -> str:
    return hashlib.sha256(b"".join(sorted(path.read_bytes() for path in files))).hexdigest()[:16]


def modules_with(folder: str, marker: str) -> list[str]:
    files = (PACKAGE / folder).glob("*.py")
    return sorted(path.stem for path in files if marker in path.read_text(encoding="utf-8"))


@cache
def settings_of(module: str) -> dict[str, dict]:
    """A JSON schema for each setting of a module's Scorer or Linker, from its annotations."""
    kinds = {"int": "integer", "float": "number", "bool": "boolean", "str": "string"}
    tree = ast.parse((file_of(f"kbrisk.{module}") or Path(module)).read_bytes())
    owner = next(n for n in tree.body if getattr(n, "name", "") in ("Scorer", "Linker"))
    annotated: dict[str, ast.expr | None] = {}
    for node in getattr(owner, "body", []):
        if isinstance(node, ast.AnnAssign):
            annotated[ast.unparse(node.target)] = node.annotation
        elif isinstance(node, ast.FunctionDef) and node.name == "__init__":
            annotated |= {arg.arg: arg.annotation for arg in node.args.args[2:]}
    schemas: dict[str, dict] = {}
    for name, annotation in annotated.items():
        text = ast.unparse(annotation) if annotation else ""
        if text.startswith("Literal"):
            schemas[name] = {"enum": ast.literal_eval(text.removeprefix("Literal"))}
        elif text.startswith("list[Literal"):
            schemas[name] = {"items": {"enum": ast.literal_eval(text[len("list[Literal") : -1])}}
        else:
            schemas[name] = {"type": kinds[text], "minimum": 0} if text in kinds else {}
    return schemas
