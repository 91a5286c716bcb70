"""What a table holds, whatever it is typeset in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    """A printed number or interval. `starred` marks it as significant.

    `aside` follows it in plain type, such as its interval or the published figure.
    """

    text: str
    bold: bool = False
    starred: bool = False
    aside: str = ""


Cell = str | Number  # empty text where there is no value


@dataclass
class Section:
    """Rows that belong together, under a heading unless `title` is empty."""

    title: str
    rows: list[list[Cell]]


@dataclass
class Grid:
    """One block of a table. Every row is as long as the header."""

    header: list[str]
    sections: list[Section]

    def columns(self) -> list[list[Cell]]:
        """The cells below each heading."""
        rows = [row for section in self.sections for row in section.rows]
        return [[row[n] for row in rows] for n in range(len(self.header))]

    def numeric(self) -> list[bool]:
        """Whether each column holds numbers, and so is aligned to the right."""
        return [any(isinstance(cell, Number) for cell in column) for column in self.columns()]

    def has_bold(self) -> bool:
        """Whether any number is bold."""
        return any(isinstance(c, Number) and c.bold for column in self.columns() for c in column)

    def select(self, columns: list[int]) -> "Grid":
        """The grid with only those columns."""
        sections = [
            Section(section.title, [[row[n] for n in columns] for row in section.rows])
            for section in self.sections
        ]
        return Grid([self.header[n] for n in columns], sections)
