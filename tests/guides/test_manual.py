"""The manual says what the code does."""

import re

import click
import pytest

from diva_platform.cli.group import diva
from tests.guides import reference
from tests.guides.pages import blocks
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "Run: python -m tests.guides.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_commands_named_exist(page):
    text = page.read_text()
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    named = set(re.findall(r"(?:^|`)diva ([a-z]+)", text, re.MULTILINE))
    assert named <= set(diva.list_commands(click.Context(diva)))


def test_the_contributors_page_names_real_files_and_every_package():
    text = (REPOSITORY / "CONTRIBUTING.md").read_text()
    paths = re.findall(r"`((?:diva_platform|tests|docs|evaluators)/[a-z_/.]*)`", text)
    assert paths and [path for path in paths if not (REPOSITORY / path).exists()] == []
    packages = [path.parent.name for path in REPOSITORY.glob("diva_platform/*/__init__.py")]
    assert [package for package in packages if f"`{package}/`" not in text] == []
    [example] = blocks(text, "python")
    assert example in (REPOSITORY / "diva_platform/competitions/ways/archive.py").read_text()
