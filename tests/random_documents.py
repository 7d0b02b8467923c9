"""Seeded random documents, in a model that is independent of the converters."""

import random
from enum import Flag, auto
from typing import NamedTuple

SUBJECTS = "pump valve boiler filter sensor gasket turbine nozzle bearing cable furnace conveyor".split()
ADJECTIVES = "primary spare outer inner coastal portable insulated certified auxiliary rebuilt".split()
VERBS = "delivers requires tolerates consumes registers displaces".split()
UNITS = "litres watts cycles grams pulses joules".split()
CLAUSES = [
    "",
    " during the first week of operation",
    " when the cover is closed and the workshop is cold",
    " unless an inspector has signed the maintenance record for the whole of the previous season",
]
HEADERS = "Capacity Weight Price Stock Pressure Output Lifetime".split()


class Feature(Flag):
    """Content that not every writer supports."""

    MERGED_CELLS = auto()
    NOTES = auto()
    FORMULAS = auto()
    STRUCK_TEXT = auto()


class Sentence(NamedTuple):
    """A sentence with one number. By `kind`, `detail` is an exponent, a note, a denominator or a struck number."""

    prefix: str
    number: str
    suffix: str
    kind: str = "plain"
    detail: str = ""


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    sentences: list[Sentence]


class ItemList(NamedTuple):
    items: list[Sentence]
    is_ordered: bool


class Cell(NamedTuple):
    """A cell, which is at every position of its table that it spans. `row` and `column` are the first."""

    text: str
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1


class Table(NamedTuple):
    """A grid whose first row is the header."""

    grid: list[list[Cell]]


class DocumentGenerator:
    def __init__(self, seed, features):
        self.rng = random.Random(seed)
        self.features = features
        self.unused_numbers = self.rng.sample(range(100, 10_000), 2_000)

    def generate_blocks(self, section_count):
        blocks = []
        for subject in self.rng.sample(SUBJECTS, section_count):
            blocks += [Heading(f"Servicing the {subject}"), self.generate_paragraph()]
            for generate in self.rng.sample([self.generate_list, self.generate_table], 2):
                blocks += [generate(), self.generate_paragraph()]
        return blocks

    def generate_number(self):
        number = self.unused_numbers.pop()
        return self.rng.choice([f"{number}", f"{number}", f"{number}.{self.rng.randint(1, 9)}", f"{number:,}"])

    def generate_name(self):
        return f"{self.rng.choice(ADJECTIVES)} {self.rng.choice(SUBJECTS)}"

    def generate_sentence(self, kind="plain"):
        detail = ""
        if kind == "power":
            # In a PDF, an exponent is indistinguishable from the mark of a note with the same number.
            detail = self.rng.choice(["18", "23", "-4"] if Feature.NOTES in self.features else ["2", "3", "12", "-4"])
        elif kind == "note":
            detail = f"This figure was measured on {self.generate_number()} samples."
        elif kind != "plain":
            detail = str(self.unused_numbers.pop())
        prefix = f"The {self.generate_name()} {self.rng.choice(VERBS)} "
        number = str(self.unused_numbers.pop()) if kind == "fraction" else self.generate_number()
        return Sentence(prefix, number, f" {self.rng.choice(UNITS)}{self.rng.choice(CLAUSES)}.", kind, detail)

    def generate_paragraph(self):
        optional_kinds = {"note": Feature.NOTES, "fraction": Feature.FORMULAS, "struck": Feature.STRUCK_TEXT}
        kinds = ["plain", "plain", "power", *(kind for kind in optional_kinds if optional_kinds[kind] in self.features)]
        return Paragraph([self.generate_sentence(kind) for kind in self.rng.sample(kinds, self.rng.randint(2, 3))])

    def generate_list(self):
        items = [self.generate_sentence() for _ in range(self.rng.randint(2, 4))]
        return ItemList(items, is_ordered=self.rng.random() < 0.5)

    def generate_table(self):
        """The first column has names, the last has text that wraps, and those between have numbers."""
        headers = ["Part", *self.rng.sample(HEADERS, self.rng.randint(2, 3)), "Remarks"]
        rows = [headers]
        for _ in range(self.rng.randint(3, 6)):
            remark = f"Replace after {self.generate_number()} hours{self.rng.choice(CLAUSES[:3])}"
            rows.append([self.generate_name().capitalize(), *(self.generate_number() for _ in headers[2:]), remark])
        grid = [[Cell(text, row, column) for column, text in enumerate(texts)] for row, texts in enumerate(rows)]
        if Feature.MERGED_CELLS in self.features:
            row = self.rng.randrange(1, len(grid) - 1)
            column = self.rng.choice([0, len(headers) - 1])
            grid[row][column] = grid[row + 1][column] = grid[row][column]._replace(row_span=2)
            row = self.rng.randrange(1, len(grid))
            grid[row][1] = grid[row][2] = grid[row][1]._replace(column_span=2)
        return Table(grid)


def iter_starting_cells(table, row):
    """Yield the cells of `table` that start in `row`."""
    return (cell for column, cell in enumerate(table.grid[row]) if (cell.row, cell.column) == (row, column))
