"""Grids as LaTeX floats that fit a two-column paper. Whatever a cell holds stays text.

Type is never shrunk. A grid that is too wide has its text wrapped or its columns split, and a table
that is too long continues in another float. Sizes are estimates in points, for 8-point type.
"""

import math
import re
import unicodedata
from collections.abc import Iterator

from kbrisk.study.reporting.grids import Cell, Grid, Number, Section

_ESCAPES = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # would be an optional argument after a row's end
    "*": "{*}",
    "±": r"$\pm$",
}
_COLUMN, _PAGE = 215, 450  # a little under the widths of the usual two-column styles
_GAP = 8  # between columns
_WRAPPED = 75  # text is not wrapped narrower than this
_LINES = 52  # of small type on a page, beside the caption
_FRAME = 3  # lines taken by a grid's rules and the space below it


def _character(char: str) -> str:
    if char in _ESCAPES:
        return _ESCAPES[char]
    if " " <= char <= "~" or char in "–—‘’“”ßæÆøØłŁœŒðþ":
        return char
    # pdfLaTeX stops at a character that it has no glyph for.
    base = unicodedata.normalize("NFD", char)[0]
    if base.isascii() and base.isalpha():
        return char if ord(char) < 0x180 else base
    return f"(U+{ord(char):04X})"


def _escape(text: str) -> str:
    """Text as LaTeX. A line may break anywhere in a word too long for a wrapped column."""
    words = (
        (r"\penalty500{}" if _width(word) > _WRAPPED else "").join(map(_character, word))
        for word in text.split()
    )
    return " ".join(words).replace("--", "-{}-")


def _digits(text: str) -> str:
    """Numbers with true minus signs and powers of ten."""
    text = re.sub(r"e\+?(-?)0*(\d+)", r"${\\times}10^{\1\2}$", text).replace("%", r"\%")
    return re.sub(r"(?<!\{)-", "$-$", text).replace("(+)", "($+$)")


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return _escape(cell) or "--"
    text = rf"\textbf{{{_digits(cell.text)}}}" if cell.bold else _digits(cell.text)
    return f"{text} {_digits(cell.aside)}".rstrip() + r"\rlap{*}" * cell.starred


def _character_width(char: str) -> float:
    if _character(char).startswith("(U+"):
        return 40
    if char in " .,:;'()[]fijlrtI":
        return 3.2
    if char in "MW":
        return 8.8
    return 6.8 if char.isupper() or char in "mw+=<>%&#@_±" else 4.5


def _width(cell: Cell) -> float:
    if isinstance(cell, Number):  # room for bold type, and for a power of ten
        return 1.1 * _width(cell.text) + 12 * ("e" in cell.text) + _width(cell.aside)
    return sum(map(_character_width, cell))


def _natural_widths(grid: Grid) -> list[float]:
    columns = zip(grid.header, grid.columns(), strict=True)
    return [max(map(_width, [heading, *cells])) for heading, cells in columns]


def _total(widths: list[float]) -> float:
    return sum(widths) + _GAP * (len(widths) - 1)


def _widths(grid: Grid, room: float) -> list[float]:
    """The columns' widths, with the widest text wrapped as far as it takes to fit in `room`."""
    columns = list(zip(_natural_widths(grid), grid.numeric(), grid.columns(), strict=True))
    for limit in range(_PAGE, _WRAPPED - 1, -5):
        widths = [
            min(width, max([limit, *map(_width, cells)]) if numeric else limit)
            for width, numeric, cells in columns
        ]
        if _total(widths) <= room:
            break
    return widths


def _split_columns(grid: Grid) -> list[Grid]:
    """The grid, halved until each part fits the page. Each part repeats the first column."""
    count = len(grid.header)
    if count <= 2 or _total(_widths(grid, _PAGE)) <= _PAGE:
        return [grid]
    middle = count // 2 + 1
    halves = grid.select([*range(middle)]), grid.select([0, *range(middle, count)])
    return [part for half in halves for part in _split_columns(half)]


def _lines(row: list[Cell] | list[str], widths: list[float]) -> int:
    """The lines that a row takes. Wrapped lines are seldom full."""
    shares = [_width(cell) / width for cell, width in zip(row, widths, strict=True) if cell]
    return max([1, *(math.ceil(1.1 * share) for share in shares if share > 1)])


def _tabulars(grid: Grid, room: float, most_lines: int) -> Iterator[tuple[str, float]]:
    """The grid as tabulars of at most `most_lines` each, with the lines that each takes."""
    widths = _widths(grid, room)
    height = empty = float(_FRAME + _lines(grid.header, widths))
    body = sum(1.5 + sum(_lines(row, widths) for row in part.rows) for part in grid.sections)
    # Tabulars of like length leave no row alone on a page.
    count = math.ceil(body / (most_lines - empty))
    most_lines = min(most_lines, math.ceil(empty + body / count) + 4)
    sections: list[Section] = []
    for section in grid.sections:
        for n, row in enumerate(section.rows):
            if sections and height + _lines(row, widths) > most_lines:
                yield _tabular(Grid(grid.header, sections), widths, room), height
                sections, height = [], empty
            if n == 0 or not sections:
                sections.append(Section(section.title, []))
                height += 0.5 + bool(section.title)
            sections[-1].rows.append(row)
            height += _lines(row, widths)
    yield _tabular(Grid(grid.header, sections), widths, room), height


def _tabular(grid: Grid, widths: list[float], room: float) -> str:
    kinds, starts = "", []
    for width, natural, numeric in zip(widths, _natural_widths(grid), grid.numeric(), strict=True):
        if width < natural:
            kinds += rf"p{{{width / room:.3f}\linewidth}}"
            starts.append(r"\raggedleft " if numeric else r"\raggedright ")
        else:
            kinds += "r" if numeric else "l"
            starts.append("")

    def line(cells: Iterator[str]) -> str:
        end = r" \tabularnewline" if starts[-1] else r" \\"  # ragged text redefines \\
        return " & ".join(start + cell for start, cell in zip(starts, cells, strict=True)) + end

    # A star hangs outside its column, so that digits line up. The last column needs room for it.
    starred = any(isinstance(cell, Number) and cell.starred for cell in grid.columns()[-1])
    kinds += r"@{\phantom{*}}" if starred else "@{}"
    lines = [
        rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{kinds}}}\toprule",
        line(map(_escape, grid.header)),
    ]
    for section in grid.sections:
        lines.append(r"\midrule")
        if section.title:
            # The title takes no width, or it would push the last column away from the others.
            title = rf"\parbox[t]{{\linewidth}}{{\itshape\strut {_escape(section.title)}\strut}}"
            # Inside a wrapped column, \linewidth would be that column's.
            lines.append(rf"\multicolumn{{1}}{{@{{}}l}}{{\rlap{{{title}}}}} \\")
        lines += [line(map(_cell, row)) for row in section.rows]
    return "\n".join([*lines, r"\bottomrule\end{tabular*}\par\medskip"])


def latex(caption: str, name: str, grids: list[Grid], note: str) -> str:
    """The grids as floats of one number, labelled tab:`name`, with the note below each."""
    narrow = all(_total(_natural_widths(grid)) <= _COLUMN for grid in grids)
    environment, room = ("table", _COLUMN) if narrow else ("table*", _PAGE)
    most_lines = max(_LINES // 2, _LINES - math.ceil(_width(note) / room))
    floats: list[list[str]] = [[]]
    used = 0.0
    for grid in (part for whole in grids for part in _split_columns(whole)):
        for tabular, height in _tabulars(grid, room, most_lines):
            if used and used + height > most_lines:
                floats.append([])
                used = 0
            floats[-1].append(tabular)
            used += height

    label = re.sub(r"[\W_]", "-", name)
    first = rf"\caption{{{_escape(caption)}}}\label{{tab:{label}}}"
    later = r"\addtocounter{table}{-1}\caption[]{Continued.}"
    lines = [r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}."]
    for n, tabulars in enumerate(floats):
        lines += [
            rf"\begin{{{environment}}}[tp]",
            later if n else first,
            rf"\smallskip\footnotesize\raggedright\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}",
            *tabulars,
            _escape(note),
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"
