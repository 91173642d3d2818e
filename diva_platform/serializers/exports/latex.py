"""Lays out a ranking as LaTeX tables that fit the page, and need no package.

Names wrap. Columns that do not fit go into a further table, and so do rows. LaTeX cannot do that without packages,
so sizes are estimated here, generously. Widths are in em.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

# What `\footnotesize` leaves on the smallest of the usual pages, those of `article` and of Springer's `llncs`.
_PAGE_WIDTH, _PAGE_LINES = 37, 42
# A caption is set in a larger font.
_CAPTION_WIDTH = 26
_GAP = 0.8
_RANK_WIDTH = 2.6
_HEADER_WIDTH = 6.5
# What the names keep, if they need it, before a column of figures gets a place beside them.
_NAMES_WIDTH = 16
_MIN_NAME_WIDTH = 4
# LaTeX holds back only 18 floats in its older versions.
_FLOATS_AT_ONCE = 12
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)
_WIDTHS = dict.fromkeys(" .,:;'!()-fijlt", 0.39) | dict.fromkeys("mw%&#+=<>@", 0.84) | dict.fromkeys("MW", 1.03)
STAR = r"\rlap{$^*$}"


@dataclass(frozen=True)
class Row:
    """`names` are plain text. `rank` and `figures` are LaTeX."""

    rank: str
    names: Sequence[str]
    figures: Sequence[str]


@dataclass(frozen=True)
class Section:
    heading: str
    rows: Sequence[Row]


@dataclass(frozen=True)
class _Block:
    """What must stay on one page: a row, or a note below the table."""

    code: str
    lines: int
    # The section that a row is in. A note has none.
    section: Section | None = None


def tables(
    caption: str, *, names: Sequence[str], figures: Sequence[str], sections: Sequence[Section], notes: Sequence[str]
) -> str:
    """`names` and `figures` are the headers of those columns. All but the rows' ranks and figures is plain text."""
    rows = [row for section in sections for row in section.rows]
    wanted = [
        max(_MIN_NAME_WIDTH, _width(name), *(_width(row.names[index]) for row in rows))
        for index, name in enumerate(names)
    ]
    widths = [_figure_width(header, [row.figures[index] for row in rows]) for index, header in enumerate(figures)]
    room = _PAGE_WIDTH - _RANK_WIDTH - _GAP * (1 + len(names))
    floats: list[str] = []
    for columns in _side_by_side(widths, room - min(sum(wanted), _NAMES_WIDTH)):
        left = room - sum(widths[index] + _GAP for index in columns)
        layout = _Layout(
            names,
            _share(wanted, left),
            {index: (figures[index], widths[index]) for index in columns},
            sum(wanted) > left,
        )
        filled = [
            layout.row(section, row)
            for section in sections
            for row in section.rows
            if not floats or any(row.figures[index] for index in columns)
        ]
        if filled or not floats:
            floats += layout.floats(
                caption, filled + [_note(note) for note in notes if not floats], continued=bool(floats)
            )
    return "".join(
        ("\\clearpage\n" if number and number % _FLOATS_AT_ONCE == 0 else "") + code
        for number, code in enumerate(floats)
    )


def number(value: float | None, decimals: int = 4) -> str:
    return "" if value is None else f"{value:.{decimals}f}" if abs(value) < 1e6 else f"{value:.3e}"


@dataclass(frozen=True)
class _Layout:
    """One choice of columns."""

    names: Sequence[str]
    name_widths: Sequence[float]
    # By its position in a row, each figure's header and width.
    figures: dict[int, tuple[str, float]]
    # If names wrap, they get whatever the real page has to spare.
    wraps: bool

    def row(self, section: Section, row: Row) -> _Block:
        names = list(zip(row.names, self.name_widths, strict=True))
        cells = [
            row.rank,
            *(rf"\raggedright {_text(*name)}" for name in names),
            *(row.figures[at] for at in self.figures),
        ]
        return _Block(" & ".join(cells) + r" \\", max(_lines(*name) for name in names), section)

    def floats(self, caption: str, blocks: Sequence[_Block], *, continued: bool) -> Iterator[str]:
        header_lines = max(_lines(*figure) for figure in self.figures.values())
        room = _PAGE_LINES - header_lines - math.ceil(1.3 * _lines(f"Table 10: {caption} Continued.", _CAPTION_WIDTH))
        for index, page in enumerate(_pages(blocks, room)):
            rows = [block for block in page if block.section]
            lines = [
                r"\begin{table*}",
                r"\centering",
                rf"\caption{{{_text(caption, _CAPTION_WIDTH / 2)}{' Continued.' if continued or index else ''}}}",
                rf"\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2}em}}",
                *(self._tabular(rows) if rows or not index else ()),
                *(block.code for block in page if not block.section),
                r"\end{table*}",
            ]
            yield "\n".join(lines) + "\n"

    def _tabular(self, rows: Sequence[_Block]) -> Iterator[str]:
        headers = [
            _text(header, math.inf)
            if _width(header) <= width
            else rf"\parbox[b]{{{width:.1f}em}}{{\raggedleft\strut {_text(header, width)}}}"
            for header, width in self.figures.values()
        ]
        cells = ["Rank", *self.names, *headers]
        yield rf"\begin{{tabular}}{{r{''.join(map(self._name_column, self.name_widths))}{'r' * len(headers)}}}"
        yield from (r"\hline", " & ".join(cells) + r" \\")
        for heading, own in groupby(rows, lambda row: row.section and row.section.heading):
            yield r"\hline"
            if heading:
                kind = "l" if _width(heading) < _PAGE_WIDTH / 2 else r"p{.95\linewidth}"
                yield rf"\multicolumn{{{len(cells)}}}{{{kind}}}{{\textit{{{_text(heading, _PAGE_WIDTH / 2)}}}}} \\"
            yield from (row.code for row in own)
        yield from (r"\hline", r"\end{tabular}")

    def _name_column(self, width: float) -> str:
        if not self.wraps:
            return f"p{{{width:.1f}em}}"
        percent = int(100 * width / sum(self.name_widths))
        return rf"p{{\dimexpr{width:.1f}em+(\linewidth-{_PAGE_WIDTH}em)*{percent}/100\relax}}"


def _side_by_side(widths: Sequence[float], room: float) -> Iterator[list[int]]:
    """Deals the columns out to as many tables as they need."""
    columns: list[int] = []
    for index, width in enumerate(widths):
        if columns and sum(widths[one] + _GAP for one in columns) + width + _GAP > room:
            yield columns
            columns = []
        columns.append(index)
    yield columns


def _pages(blocks: Sequence[_Block], room: int) -> list[list[_Block]]:
    pages: list[list[_Block]] = [[]]
    used = 0
    for block in blocks:
        heading = _lines(block.section.heading, _CAPTION_WIDTH) if block.section and block.section.heading else 0
        needed = block.lines + (0 if pages[-1] and pages[-1][-1].section is block.section else heading)
        if pages[-1] and used + needed > room:
            pages.append([])
            used, needed = 0, block.lines + heading
        pages[-1].append(block)
        used += needed
    return pages


def _share(wanted: Sequence[float], room: float) -> list[float]:
    """A narrow column gets what it wants, and the others share the rest."""
    widths = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=lambda one: wanted[one])):
        widths[index] = min(wanted[index], room / (len(wanted) - done))
        room -= widths[index]
    return widths


def _figure_width(header: str, cells: Sequence[str]) -> float:
    return max(min(_width(header), _HEADER_WIDTH), *(_width(cell.removesuffix(STAR)) for cell in ["", *cells]))


def _note(text: str) -> _Block:
    return _Block(
        rf"\par\vspace{{2pt}}{{\raggedright {_text(text, _PAGE_WIDTH / 2)}\par}}", _lines(text, _PAGE_WIDTH) + 1
    )


def _width(text: str) -> float:
    return sum(_WIDTHS.get(one) or (1 if ord(one) > 0x2000 else 0.8 if one.isupper() else 0.53) for one in text)


def _pieces(word: str, width: float) -> list[str]:
    """Cuts a word that is wider than `width` at its punctuation, and what is still too wide every few letters."""
    if _width(word) <= width:
        return [word]
    runs = re.findall(r"[^-_/.]*[-_/.]|[^-_/.]+", word)
    return [piece for run in runs for piece in ([run] if _width(run) <= width else re.findall(".{1,3}", run))]


def _words(text: str) -> list[str]:
    return ["".join(filter(str.isprintable, word)) for word in unicodedata.normalize("NFC", text).split()]


def _text(text: str, width: float) -> str:
    """Escapes the text, and lets it break so that it fits in `width`."""
    return " ".join(
        r"\hspace{0pt}".join(piece.translate(_ESCAPES) for piece in _pieces(word, width)) for word in _words(text)
    )


def _lines(text: str, width: float) -> int:
    lines, used = 1, 0.0
    for word in _words(text):
        for piece in _pieces(word, width):
            if used and used + _width(piece) > width + 1e-9:
                lines, used = lines + 1, 0
            used += _width(piece)
        used += _width(" ")
    return lines
