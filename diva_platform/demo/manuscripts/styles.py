"""The looks of the imaginary manuscripts. Lengths are in pixels."""

from dataclasses import dataclass

WIDTH, HEIGHT = 1000, 1400

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Hand:
    x_height: float
    nib: float
    colour: Colour
    slant: float = 0.0
    # How many times the corners of a letter's strokes are cut, to round them.
    rounding: int = 2


@dataclass(frozen=True)
class Style:
    parchment: Colour
    text: Hand
    gloss: Hand
    line_spacing: int
    column_width: int
    # The least share of the column that a line fills: verse is ragged and prose is not.
    shortest_line: float
    marginal_glosses: int
    interlinear_share: float
    stains: int


RED: Colour = (190, 58, 36)

STYLES = {
    "psalter": Style(
        parchment=(226, 217, 196),
        text=Hand(13, 4.4, (92, 60, 36), slant=0.08),
        gloss=Hand(6.5, 1.7, (78, 62, 48), slant=0.08),
        line_spacing=54,
        column_width=540,
        shortest_line=0.97,
        marginal_glosses=4,
        interlinear_share=0.35,
        stains=2,
    ),
    "poem": Style(
        parchment=(238, 218, 172),
        text=Hand(15, 5.2, (44, 32, 24), rounding=1),
        gloss=Hand(8, 2.2, (104, 72, 34), slant=0.2),
        line_spacing=44,
        column_width=520,
        shortest_line=0.72,
        marginal_glosses=3,
        interlinear_share=0.0,
        stains=3,
    ),
    "schoolbook": Style(
        parchment=(200, 187, 160),
        text=Hand(12, 3.8, (72, 54, 42), slant=0.16),
        gloss=Hand(7, 2.2, (58, 48, 42), slant=0.12),
        line_spacing=51,
        column_width=500,
        shortest_line=0.8,
        marginal_glosses=8,
        interlinear_share=0.65,
        stains=7,
    ),
}
