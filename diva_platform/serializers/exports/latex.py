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
_GAP = 0.7
_RANK_WIDTH = 2.4
_SHORT_HEADER_WIDTH, _HEADER_WIDTH = 4.7, 6.5
# What a column of names keeps, if it needs it, before more figures get a place beside it.
_NAME_WIDTH = 6
# A longer name or header is cut short, or a single row could outgrow the page.
_NAME_LINES, _HEADER_LINES = 16, 6
# The score, its interval and the range of ranks always stand side by side.
_MAIN_FIGURES = 3
# LaTeX holds back only 18 floats in its older versions.
_FLOATS_AT_ONCE = 12
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)
_WIDTHS = {
    character: width
    for characters, width in [
        (" .,:;'!-il", 0.33),
        ("()fjrst", 0.4),
        ("0123456789", 0.5),
        ("mw%&#+=<>@", 0.84),
        ("MW", 1.03),
    ]
    for character in characters
}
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
    caption: str,
    *,
    names: Sequence[str],
    figures: Sequence[str],
    breakdown: str,
    sections: Sequence[Section],
    notes: Sequence[str],
) -> str:
    """`names` and `figures` are the headers of those columns. All but the rows' ranks and figures is plain text.

    `breakdown` says in a caption what the figures after the main ones are, if they need tables of their own.
    """
    rows = [(section, row) for section in sections for row in section.rows]
    main, *further = _layouts(names, figures, [row for _, row in rows])
    floats = [*main.floats(caption, [*(main.row(*one) for one in rows), *map(_note, notes)])]
    for layout in further:
        filled = [layout.row(section, row) for section, row in rows if any(row.figures[at] for at in layout.figures)]
        floats += layout.floats(f"{caption} {breakdown}", filled)
    return "\\clearpage\n".join(
        "".join(floats[at : at + _FLOATS_AT_ONCE]) for at in range(0, len(floats), _FLOATS_AT_ONCE)
    )


def number(value: float | None, decimals: int = 4) -> str:
    return "" if value is None else f"{value:.{decimals}f}" if abs(value) < 1e4 else f"{value:.3e}"


@dataclass(frozen=True)
class _Layout:
    """One choice of columns."""

    names: Sequence[str]
    name_widths: Sequence[float]
    # By its position in a row, each figure's header and width.
    figures: dict[int, tuple[str, float]]
    # The width that is left over. If it is negative, names wrap, and get whatever more the real page has.
    spare: float

    def row(self, section: Section, row: Row) -> _Block:
        names = [
            (_clipped(name, width, _NAME_LINES), width) for name, width in zip(row.names, self.name_widths, strict=True)
        ]
        cells = [
            row.rank,
            *(rf"\raggedright {_text(*name)}" for name in names),
            *(row.figures[at] for at in self.figures),
        ]
        return _Block(" & ".join(cells) + r" \\", max(_lines(*name) for name in names), section)

    def floats(self, caption: str, blocks: Sequence[_Block]) -> Iterator[str]:
        header_lines = max(_lines(*figure) for figure in self.figures.values())
        room = _PAGE_LINES - header_lines - math.ceil(1.3 * _lines(f"Table 10: {caption} Continued.", _CAPTION_WIDTH))
        gap = _GAP + min(_GAP, max(0, self.spare) / (1 + len(self.names) + len(self.figures)))
        for index, page in enumerate(_pages(blocks, room)):
            rows = [block for block in page if block.section]
            lines = [
                r"\begin{table*}",
                r"\centering",
                rf"\caption{{{_text(caption, _CAPTION_WIDTH / 2)}{' Continued.' if index else ''}}}",
                rf"\footnotesize\setlength{{\tabcolsep}}{{{gap / 2:.2f}em}}",
                *(self._tabular(rows) if rows or not index else ()),
                *(block.code for block in page if not block.section),
                r"\end{table*}",
            ]
            yield "\n".join(lines) + "\n"

    def _tabular(self, rows: Sequence[_Block]) -> Iterator[str]:
        headers = [
            _text(header, math.inf)
            if _width(header) + 0.25 <= width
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
        if self.spare >= 0:
            return f"p{{{width:.1f}em}}"
        percent = int(100 * width / sum(self.name_widths))
        return rf"p{{\dimexpr{width:.1f}em+(\linewidth-{_PAGE_WIDTH}em)*{percent}/100\relax}}"


def _layouts(names: Sequence[str], figures: Sequence[str], rows: Sequence[Row]) -> Iterator[_Layout]:
    wanted = [max(map(_width, [name, *(row.names[at] for row in rows)])) + 0.5 for at, name in enumerate(names)]
    widths = [_figure_width(header, [row.figures[at] for row in rows]) for at, header in enumerate(figures)]
    room = _PAGE_WIDTH - _RANK_WIDTH - _GAP * (1 + len(names))
    for columns in _side_by_side(widths, room - sum(min(width, _NAME_WIDTH) for width in wanted)):
        left = room - sum(widths[at] + _GAP for at in columns)
        headers = {at: (_clipped(figures[at], widths[at], _HEADER_LINES), widths[at]) for at in columns}
        yield _Layout(names, _share(wanted, left), headers, spare=left - sum(wanted))


def _side_by_side(widths: Sequence[float], room: float) -> list[Sequence[int]]:
    """All columns in one table if they fit. Otherwise the main ones, and then the others in as many as they need."""
    if sum(widths) + _GAP * len(widths) <= room:
        return [range(len(widths))]
    further: list[list[int]] = []
    for index in range(_MAIN_FIGURES, len(widths)):
        if not further or sum(widths[one] + _GAP for one in [*further[-1], index]) > room:
            further.append([])
        further[-1].append(index)
    return [range(_MAIN_FIGURES), *further]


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
    """A short header takes one line, and a longer one wraps at its spaces and punctuation."""
    runs = [_width(run) for word in _words(header) for run in _runs(word)]
    whole = _width(header)
    for_header = 0.3 + (whole if whole <= _SHORT_HEADER_WIDTH else max([whole / 2, *runs]))
    return max([min(for_header, _HEADER_WIDTH), *(_width(cell.removesuffix(STAR)) for cell in cells)])


def _note(text: str) -> _Block:
    return _Block(rf"\par\vspace{{2pt}} {_text(text, _PAGE_WIDTH / 2)}", _lines(text, _PAGE_WIDTH) + 1)


def _width(text: str) -> float:
    return sum(_WIDTHS.get(one) or (1 if ord(one) > 0x2000 else 0.8 if one.isupper() else 0.53) for one in text)


def _pieces(word: str, width: float) -> list[str]:
    """Cuts a word that is wider than `width` at its punctuation, and what is still too wide every two letters."""
    if _width(word) <= width:
        return [word]
    return [piece for run in _runs(word) for piece in ([run] if _width(run) <= width else re.findall("..?", run))]


def _runs(word: str) -> list[str]:
    return re.findall(r"[^-_/.]*[-_/.]|[^-_/.]+", word)


def _clipped(text: str, width: float, lines: int) -> str:
    kept = len(text)
    while _lines(shown := text[:kept] + "..." * (kept < len(text)), width) > lines:
        kept = kept * 9 // 10
    return shown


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
