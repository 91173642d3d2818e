"""The members of an archive that are written from its plan alone."""

import html
import re
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version

import jinja2

from diva_platform.files.archive_format import FORMAT, INDEX, OPTIONS, flag
from diva_platform.files.zip_stream import Member
from diva_platform.manifests.loading import to_yaml
from diva_platform.serializers import overall
from diva_platform.serializers.archive.plan import Plan
from diva_platform.serializers.exports import report, tables
from diva_platform.store.models import Json

_MARKUP = re.compile(r"[\\`*\[\]<>|&~#]|(?<![^\W_])_|_(?![^\W_])")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
    # Whatever is put in stays text, and on its line.
    finalize=lambda value: _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split())),
)


def members(plan: Plan) -> Iterator[Member]:
    return (Member(name, [text.encode()]) for name, text in _texts(plan))


def _texts(plan: Plan) -> Iterator[tuple[str, str]]:
    yield "README.md", _readme(plan)
    yield INDEX, tables.as_json(_index(plan))
    yield "zenodo.json", tables.as_json(_zenodo(plan))
    teams = [{"team": name} | {key: "; ".join(own[key]) for key in own} for name, own in sorted(plan.teams.items())]
    yield "teams.csv", tables.csv_of(["team", "members", "affiliations"], teams)
    for path, manifest in plan.manifests.items():
        yield path, to_yaml(manifest)
    for rankings, formats in ((plan.boards, tables.FORMATS), (plan.overall, overall.FORMATS)):
        for path, ranking in rankings.items():
            yield from ((f"{path}.{kind}", write(ranking)) for kind, (_, write) in formats.items())
    # As in any report, the last phase comes first.
    order = [phase.name for phase in reversed(plan.manifest.phases)]
    boards, overalls = (
        sorted(own.values(), key=lambda one: order.index(one["phase"])) for own in (plan.boards, plan.overall)
    )
    yield "report.html", report.render(plan.title, plan.manifest.description, boards, overalls, root=plan.server)


def _index(plan: Plan) -> Json:
    return {
        "format": FORMAT,
        "platform_version": version("diva-platform"),
        "competition": plan.manifest.name,
        "url": plan.url,
        "made_at": plan.made.isoformat(timespec="seconds"),
        "options": asdict(plan.options),
        "leaderboards": [f"{path}.json" for path in plan.boards],
        "overall": [f"{path}.json" for path in plan.overall],
        "entries": [entry.json for entry in plan.entries],
    }


def _readme(plan: Plan) -> str:
    manifests = plan.manifests.values()
    return _TEMPLATES.get_template("README.md.jinja").render(
        plan=plan,
        index=_index(plan),
        options=[
            {**words, "flag": flag(name), "chosen": getattr(plan.options, name)} for name, words in OPTIONS.items()
        ],
        # By name, so that of two versions one is credited.
        datasets={one.name: one for one in manifests if one.kind == "dataset"}.values(),
        evaluators={one.name: one for one in manifests if one.kind == "evaluator"}.values(),
        own_evaluators={one.json["evaluator"]["name"] for one in plan.entries if not one.json["evaluator"]["bundled"]},
    )


def _zenodo(plan: Plan) -> Json:
    """The body of a request for a new deposition. The platform knows neither the organizers' names nor a licence."""
    description = (
        f"The results of {plan.title}. README.md says what the archive holds, and how to recompute its scores."
    )
    return {
        "metadata": {
            "upload_type": "dataset",
            "title": f"{plan.title}: results",
            "publication_date": plan.made.date().isoformat(),
            "description": html.escape(description),
            "creators": [{"name": f"The organizers of {plan.title}"}],
            "related_identifiers": [{"identifier": plan.url, "relation": "isDerivedFrom"}],
        }
    }
