"""Pages of the manual whose figures and verdicts are filled in from the reference results."""

from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
import pandas as pd

Rows = list[dict[str, Any]]


def _having(rows: Rows, **wanted: Any) -> Rows:
    """The rows that have all the wanted values. A page must not pass over their absence."""
    if not (found := [row for row in rows if wanted.items() <= row.items()]):
        raise LookupError(f"The page needs a row with {wanted}, and its table has none.")
    return found


def _where(rows: Rows, **wanted: Any) -> dict[str, Any]:
    """The first row that has all the wanted values."""
    return _having(rows, **wanted)[0]


def _mean(rows: Rows, column: str) -> float:
    return fmean(row[column] for row in rows)


def _digits(value: float, digits: int = 0) -> str:
    return f"{value:,.{digits}f}"


def _signed(value: float) -> str:
    return f"{value:+.4f}".replace("-", "\N{MINUS SIGN}")


def render_page(template: Path, folder: str | Path, out: Path, **values: Any) -> None:
    """Fill in a Jinja template from the results in `folder`, and from any further `values`.

    There, `table(NAME)` gives the rows of NAME.csv, in which an empty cell is None.
    """

    def table(name: str) -> list[dict[Any, Any]]:
        frame = pd.read_csv(Path(folder, f"{name}.csv"))
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(where=_where, having=_having, mean=_mean)
    environment.filters.update(digits=_digits, signed=_signed)
    page = environment.from_string(template.read_text(encoding="utf-8"))
    out.write_text(page.render(values, table=table), encoding="utf-8")
