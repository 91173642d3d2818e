"""The tables are made from a leaderboard's JSON, so these tests need no platform."""

import re
import shutil
import subprocess

import pytest

from diva_platform.serializers.exports import overall_tables, tables

PROSE = (
    "Laboratoire d'Informatique et de Reconnaissance des Écritures Médiévales, équipe 2 (with CRF & post_processing)"
)
LONG_NAMES = [
    PROSE,
    "university-of-somewhere.document-analysis-group/unet_resnet152_ensemble",
    "W" * 200,
    "x" * 64,
    "a",
]


def entry(number, name, groups, score, **fields):
    lead = {"verdict": ["holds", "too-close"][number % 2]}
    return (
        {"rank": number + 1, "team": name[:64], "method": name, "score": score, "interval": [score * 0.9, score]}
        | {"rank_range": [number + 1, number + 3], "lead": lead, "unranked": None, "baseline": False}
        | {"group": None, "phase": "final", "groups": {group: {"mean_iu": score} for group in groups}}
        | fields
    )


def board(names, groups=(), score=0.9123, **fields):
    entries = [entry(number, name, groups, score) for number, name in enumerate(names)]
    about = {"title": "Contest", "task": "layout", "phase": "final", "metric": "mean_iu", "better": "higher"}
    return about | {"items": 30, "entries": entries, "warnings": [], "published": []} | fields


def overall(names, tasks):
    results = {task: {"rank": 12.3333, "score": 0.5, "entries": [1]} for task in tasks}
    entries = [entry(number, name, (), 12.5, tasks=results) for number, name in enumerate(names)]
    return board([], overall="mean-rank", tasks=[{"name": task} for task in tasks], entries=entries)


def hard_tables():
    paper = {"team": PROSE, "method": PROSE, "group": None, "score": 0.5, "citation": f"{PROSE} " * 17}
    apart = [entry(n % 3, LONG_NAMES[n % 2], (), 0.5, group=f"{n // 3} {PROSE}") for n in range(60)]
    return {
        "plain": tables.as_latex(board(["ink", "quill", "vellum"], ["CB55", "CSG18", "CSG863"])),
        "empty": tables.as_latex(board([])),
        "names": tables.as_latex(board(LONG_NAMES, ["odd", "even"], title="W" * 200, published=[paper])),
        "groups": tables.as_latex(board(LONG_NAMES[:2], [*LONG_NAMES, *(f"manuscript-{n}" for n in range(19))])),
        "rows": tables.as_latex(board([f"team-{n}" for n in range(2500)])),
        "long-rows": tables.as_latex(board(LONG_NAMES * 8, ["odd"])),
        "figures": tables.as_latex(board(LONG_NAMES, score=-9999.1234, metric="m" * 200)),
        "huge": tables.as_latex(board(LONG_NAMES, score=1.2345e100)),
        "apart": tables.as_latex(board([], entries=apart, warnings=[f"{PROSE} has too few items."] * 30)),
        "overall": overall_tables.as_latex(overall(LONG_NAMES * 4, [f"hisdoc-baselines-{n}" for n in range(9)])),
    }


def test_a_small_ranking_is_one_table():
    latex = tables.as_latex(board(["ink", "pen"], ["odd", "even"]))
    assert latex.count(r"\begin{tabular}") == 1
    assert r"ink & 0.9123\rlap{$^*$} & 0.8211 to 0.9123 & 1--3 & 0.9123 & 0.9123 \\" in latex


def test_an_overall_ranking_of_three_tasks_is_one_table_even_with_long_names():
    ranking = overall(LONG_NAMES[:2], ["hisdoc-layout", "hisdoc-baselines", "hisdoc-lines"])
    for one in ranking["entries"]:
        one |= {"score": 1.5, "interval": [1.0, 2.5]}
    assert overall_tables.as_latex(ranking).count(r"\begin{tabular}") == 1


def test_rows_and_columns_that_do_not_fit_go_on_in_further_tables():
    names, groups = [f"t{number}" for number in range(100)], [f"g{number}" for number in range(20)]
    ranking = board(names, groups)
    for row, one in enumerate(ranking["entries"]):
        one["groups"] = {group: {"mean_iu": row + column / 100} for column, group in enumerate(groups)}

    found = {}
    for table in re.findall(r"(Rank & .*?)\\end\{tabular\}", tables.as_latex(ranking), re.DOTALL):
        header, *rows = (line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if " & " in line)
        assert len(rows) <= 40 and len(header) <= 9
        found |= {(row[1].split()[-1], name): cell for row in rows for name, cell in zip(header, row, strict=True)}
    for one in ranking["entries"]:
        assert [found[one["team"], group] for group in groups] == [
            f"{own['mean_iu']:.4f}" for own in one["groups"].values()
        ]


def test_groups_past_the_limit_are_said_to_be_left_out():
    latex = tables.as_latex(board(["ink"], [f"g{number}" for number in range(25)]))
    assert "g1" not in latex and "the 25 groups are in the CSV file" in latex


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs pdflatex, as in Debian's texlive-latex-base.")
@pytest.mark.parametrize(
    "document_class",
    ["{article}", "[12pt]{article}", "[twocolumn]{article}", "[conference]{IEEEtran}", "{llncs}"],
)
def test_the_tables_compile_with_no_package_and_fit_the_page(document_class, tmp_path):
    name = document_class.partition("{")[2].rstrip("}")
    if subprocess.run(["kpsewhich", f"{name}.cls"], capture_output=True).returncode:
        pytest.skip(f"It needs the class {name}, as in Debian's texlive-publishers.")
    body = ""
    for case, latex in hard_tables().items():
        (tmp_path / f"{case}.tex").write_text(latex)
        body += f"The case {case}.\\input{{{case}}}\\clearpage\n"
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{document_class}\\begin{{document}}\n{body}\\end{{document}}\n"
    )

    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")

    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"(?:Overfull|LaTeX Warning: Float too large).*", done.stdout) == []
