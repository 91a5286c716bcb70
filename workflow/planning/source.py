"""Where the code is, and a hash of all that a job runs, by following its imports."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# A wheel carries the workflow inside the package.
PACKAGE = ROOT.parent if ROOT.name == "_workflow" else ROOT / "src" / "kbrisk"
# Only a checkout has the benchmarks.
PACKAGES = {"kbrisk": PACKAGE, "benchmarks": ROOT / "benchmarks"}
_THIS_FILE = Path(__file__).read_bytes()


def make_importable() -> None:
    """Let this process import our packages from the workflow's own tree, installed or not."""
    for name, folder in PACKAGES.items():
        if folder.is_dir() and (spec := spec_from_file_location(name, folder / "__init__.py")):
            sys.modules[name] = module_from_spec(spec)


@cache
def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package not in PACKAGES or not parts:
        return None
    base = PACKAGES[package].joinpath(*parts)
    files = (base / "__init__.py", base.with_suffix(".py"))
    return next((path for path in files if path.is_file()), None)


def _statements(body: list) -> Iterator[ast.AST]:
    """Like ast.walk, but much faster, as it leaves expressions alone."""
    for node in body:
        yield node
        for block in ("body", "orelse", "handlers", "finalbody"):
            yield from _statements(getattr(node, block, []))


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _syntax_tree(path: Path) -> ast.Module:
    """All that a file does: its syntax, without docstrings, comments or layout."""
    tree = ast.parse(path.read_bytes(), path)
    for node in _statements([tree]):
        if hasattr(node, "body"):
            node.body = [child for child in node.body if not _is_docstring(child)]
    return tree


def _imported_by(tree: ast.Module) -> set[str]:
    names = set()
    for node in _statements(tree.body):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.add(node.module)
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


@cache
def _parsed(path: Path) -> dict[str, Any]:
    """A file's `syntax` and `imports`.

    Parsing the package would be a third of planning, so they are kept beside the file's bytecode.
    """
    kept = Path(cache_from_source(path)).with_suffix(".json")
    version = hashlib.sha256(_THIS_FILE + path.read_bytes()).hexdigest()
    with suppress(OSError, ValueError):  # absent, or half written
        if (parsed := json.loads(kept.read_bytes()))["version"] == version:
            return parsed
    tree = _syntax_tree(path)
    parsed = {"version": version, "syntax": ast.dump(tree), "imports": sorted(_imported_by(tree))}
    with suppress(OSError):  # a read-only install
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(parsed))
    return parsed


def _syntax(path: Path) -> str:
    return _parsed(path)["syntax"]


def imports(path: Path) -> list[str]:
    """The dotted names that a file imports, at its top or inside functions."""
    return _parsed(path)["imports"]


def closure(*paths: Path) -> set[Path]:
    """The files, and every module of the package that they import, directly or not."""
    reached, waiting = set(), list(paths)
    while waiting:
        path = waiting.pop()
        if path not in reached:
            reached.add(path)
            waiting += filter(None, map(_file_of, imports(path)))
    return reached


def _hash(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()[:16]


@cache
def _data_in(folder: Path) -> dict[str, list[Path]]:
    """The files that are not code, under the name of each file or subfolder that holds some."""
    return {
        path.name: [file for file in (path, *path.rglob("[!.]*")) if file.is_file()]
        for path in folder.glob("[!._]*")
        if path.suffix != ".py" and not (path / "__init__.py").exists()
    }


def data_files(module: Path) -> list[Path]:
    """The data beside a module that it names in a string: files, and folders with all in them."""
    return [
        file
        for name, files in _data_in(module.parent).items()
        if re.search(f"'{re.escape(name)}['/]", _syntax(module))
        for file in files
    ]


@cache
def _file_hash(path: Path) -> str:
    """A hash of a module's syntax, and of its data files."""
    data = (file.name + hashlib.sha256(file.read_bytes()).hexdigest() for file in data_files(path))
    return _hash([_syntax(path), *data])


def _imported_beside(path: Path) -> set[Path]:
    """The files and packages beside a user's file that it imports, directly or not."""
    reached, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in reached:
            reached.add(file)
            for name in {name.partition(".")[0] for name in imports(file)} - PACKAGES.keys():
                waiting += path.parent.glob(f"{name}.py")
                if (path.parent / name / "__init__.py").is_file():
                    waiting += (path.parent / name).rglob("*.py")
    return reached - {path}


def _imported_code(path: Path) -> list[str]:
    """The code that a user's file imports. Data beside it is left out, as a job may write there."""
    beside = _imported_beside(path)
    ours = closure(path, *beside) - beside - {path}
    return [*map(_syntax, beside), *map(_file_hash, ours)]


@cache
def code(rule: str, *modules: str | Path) -> str:
    """A hash of all that a rule runs. As a parameter, it reruns the rule when any of that changes.

    `modules` are loaded at run time: the package's by their names, and the user's by their paths.
    """
    script = ROOT / "workflow" / "scripts" / f"rule_{rule}.py"
    named = (_file_of(f"kbrisk.{module}") for module in modules if isinstance(module, str))
    texts = list(map(_file_hash, closure(script, *filter(None, named))))
    for path in {module for module in modules if isinstance(module, Path)}:
        texts += [_syntax(path), *_imported_code(path)]
    return _hash(texts)


def metric_code(path: Path, other_metrics: Collection[str]) -> str:
    """A hash of a user's file, without the functions of other metrics, unless it refers to them."""
    tree = _syntax_tree(path)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    unused = set(other_metrics) - used
    kept = [node for node in tree.body if getattr(node, "name", None) not in unused]
    return _hash(["\n".join(map(ast.dump, kept)), *_imported_code(path)])


def rules_hash() -> str:
    """A hash of the rule files, without their docstrings, comments or white space."""
    texts = (path.read_text("utf-8") for path in ROOT.glob("rules/*.smk"))
    return _hash(re.sub(r'(?s:""".*?""")|#.*|[\s,]', "", text) for text in texts)
