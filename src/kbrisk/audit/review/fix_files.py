"""fixes.csv, which a person edits."""

from collections.abc import Sequence
from pathlib import Path

from kbrisk.audit.report.distinct import wording
from kbrisk.audit.review.fixes import Group, Rule
from kbrisk.datasets.formats import MAX_BYTES
from kbrisk.datasets.sheet_rows import Row, is_totals
from kbrisk.documents import NIL
from kbrisk.errors import InputError
from kbrisk.io.columns import letters
from kbrisk.io.csv_output import write_csv
from kbrisk.io.parquet import is_parquet
from kbrisk.io.text_files import decode_lines, named_rows, opened, plain_suffix, split_table
from kbrisk.io.workbooks import workbook_table
from kbrisk.kb.spellings import is_lossy

COLUMNS = ("mention", "entity", "replace_with", "links", "checked", "checked_wrong")
_NEEDED = COLUMNS[:3]
_BY_LETTERS = {letters(column): column for column in COLUMNS}
_EMPTY = ("NA", "N/A", "#N/A", "NaN", "nan", "<NA>")  # as programs write an empty cell
_UNCLEAR = ("none", "null")


def _merit(header: list[str]) -> int:
    return len({_BY_LETTERS.get(letters(cell)) for cell in header} & set(_NEEDED))


def _rows(path: Path) -> list[Row]:
    name = str(path)
    with opened(path, name, MAX_BYTES) as stream:
        if plain_suffix(path) in (".xlsx", ".xlsm", ".xls", ".ods"):
            table = workbook_table(stream, name, _merit, len(_NEEDED), MAX_BYTES)
        else:
            table = split_table(list(decode_lines(stream, name)), name, _merit)
    names = [_BY_LETTERS.get(letters(cell), cell) for cell in table.header]
    if missing := [column for column in _NEEDED if column not in names]:
        raise InputError(
            f"{name}, line {table.line}: no column {', '.join(missing)}. "
            f"The header needs {', '.join(_NEEDED)}."
        )
    # An editor may drop the separators at a row's end, so only two cells are needed in each.
    rows = [
        Row(f"{name}, line {line}", cells, ())
        for line, cells in named_rows(table, names, _NEEDED[:2], name)
        if not is_totals([cells[column] for column in _NEEDED], 0, 1)
    ]
    for row in rows:
        if row.cells["replace_with"] in _EMPTY:
            row.cells["replace_with"] = ""
    return rows


def _rule(row: Row) -> Rule:
    mention, entity, new = (row.text(column).strip() for column in _NEEDED)
    if new and not (mention and entity):
        raise InputError(f"{row.place}: a rule needs its mention and its entity. Fill in both.")
    if new.lower() in _UNCLEAR:
        raise InputError(
            f"{row.place}: replace_with is {new!r}. Write NIL to drop the link, or nothing to "
            "keep it."
        )
    if is_lossy(new):
        raise InputError(
            f"{row.place}: a spreadsheet has made {new!r} of replace_with. Format the column as "
            "text, and type it again."
        )
    return Rule(wording(mention), entity, NIL if new.upper() == NIL else new, row.place)


def read_fixes(path: Path) -> list[Rule]:
    """The rules of a table with the columns mention, entity and replace_with."""
    return list(map(_rule, _rows(path)))


def _is_edited(path: Path, groups: Sequence[Group]) -> bool:
    """Whether a file says anything that the groups do not. New verdicts may fill an empty cell."""
    by_link = {(group.mention, group.entity): group for group in groups}
    for row in _rows(path):
        rule = _rule(row)
        group = by_link.get((rule.mention, rule.entity))
        proposed = (group and group.replace_with) or ""
        has_news = group and row.text("checked") != str(group.checked)
        if rule.replace_with != proposed and (rule.replace_with or not has_news):
            return True
        if any(cell for column, cell in row.cells.items() if column not in COLUMNS):
            return True
    return False


def require_unedited(path: Path, groups: Sequence[Group]) -> None:
    """Refuse to write the groups' rules over a person's work, or in a form that is not read."""
    if is_parquet(path):
        raise InputError(f"{path}: rules are for a person to edit. Name a .csv file.")
    try:
        is_free = not (path.is_file() and path.stat().st_size and _is_edited(path, groups))
    except InputError:
        is_free = False
    if not is_free:
        raise InputError(
            f"{path}: holds rules or other work that this command would erase. Name a new file, "
            "or delete that one."
        )


def write_fixes(groups: Sequence[Group], path: Path) -> None:
    """Write a row for each group."""
    # Excel needs the mark to see UTF-8.
    write_csv([vars(group) for group in groups], COLUMNS, path, "utf-8-sig")
