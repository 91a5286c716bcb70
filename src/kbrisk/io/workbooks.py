"""The table in an Excel workbook."""

import warnings
import zipfile
from collections.abc import Callable
from typing import Any

from kbrisk.errors import InputError
from kbrisk.io.text_files import HEADER_WITHIN, Table, require_size


def _sheets(stream: Any, name: str, max_bytes: int) -> dict[str, list[list[Any]]]:
    from openpyxl import load_workbook  # slow to import

    sheets = {}
    try:
        parts = zipfile.ZipFile(stream).infolist()
        require_size(sum(part.file_size for part in parts), max_bytes, name)
        with warnings.catch_warnings(action="ignore"):  # they are about styles
            for sheet in load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                sheets[sheet.title] = [
                    ["" if cell is None else cell for cell in row] for row in sheet.values
                ]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook raises almost anything
        raise InputError(
            f"{name}: damaged, or not an .xlsx workbook. Save its sheet as CSV in UTF-8."
        ) from error
    return sheets


def workbook_table(
    stream: Any, name: str, merit: Callable[[list[str]], int], enough: int, max_bytes: int
) -> Table:
    """The table under the early row whose cells have the highest `merit`, in any sheet.

    Cells keep their types. If several sheets have a header of merit `enough`, or tie for the best,
    none is chosen.
    """
    tables = {}
    for title, rows in _sheets(stream, name, max_bytes).items():
        head = [[str(cell).strip() for cell in row] for row in rows[:HEADER_WITHIN]]
        header = max(head, key=merit, default=[])
        line = head.index(header) + 1 if head else 1
        padded = [row + [""] * (len(header) - len(row)) for row in rows[line:]]
        tables[title] = Table(header, line, enumerate(padded, line + 1))
    best = max((merit(table.header) for table in tables.values()), default=0)
    enough = max(2, min(enough, best))
    fitting = [title for title, table in tables.items() if merit(table.header) >= enough]
    if len(fitting) > 1:
        raise InputError(
            f"{name}: the sheets {fitting[0]!r} and {fitting[1]!r} both hold mentions. "
            "Join them, or save one alone."
        )
    filled = [table for table in tables.values() if table.header]
    return max(filled, key=lambda t: merit(t.header), default=Table([], 1, iter([])))
