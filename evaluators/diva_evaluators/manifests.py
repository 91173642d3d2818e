"""Makes the manifest by which the platform registers a bundled evaluator, from its measure's declaration."""

from typing import Any

from diva_evaluators import registry
from diva_evaluators.measure import PAGE, Input, Measure
from diva_evaluators.options import Option
from diva_evaluators.protocol import DRAW

# To the platform the first two are the formats jpg and tif. The other pictures are read only from a folder or ZIP,
# since the platform converts a single one.
_UNLISTED = (".jpeg", ".tiff", ".jp2", ".j2k", ".bmp", ".gif", ".webp", ".pnm", ".pbm", ".pgm", ".ppm")


def manifest(name: str) -> dict[str, Any]:
    """Returns what an evaluator's YAML file would hold. Any change in it makes a new version on every server."""
    measure = registry.measure_class(name)
    options = measure.options()
    outputs: dict[str, Any] = {"report": "report.json"}
    if measure.legend or measure.shows_errors():
        # Without a default, the platform draws a small call even if no page is given.
        options["draw"] = DRAW if measure.legend or measure.verdicts else Option("boolean", None, DRAW.description)
    if measure.legend:
        outputs["pictures"] = {"type": "folder", "file": "pictures", "optional": True}
    inputs = {port: _file_port(port, declared) for port, declared in measure.inputs.items()}
    inputs |= {port: _option_port(option) for port, option in options.items()}
    arguments = " ".join(f"{port}={{{port}}}" for port in [*inputs, *outputs])
    return {
        "kind": "evaluator",
        "name": name,
        "description": measure.description,
        "citation": measure.citation,
        "publish": "open-source",
        "source": "evaluators/diva_evaluators in the diva-platform repository",
        "image": "diva/evaluators",
        "mode": "set",
        "checks_results": True,
        "checks_against": [] if measure.check_size is Measure.check_size else [PAGE],
        "command": f"python3 -m diva_evaluators run {name} {arguments}",
        "inputs": inputs,
        "outputs": outputs,
        "limits": {"cpus": measure.cpus, "memory": "2g", "timeout_seconds": 900, "output": "1g"},
    }


def _file_port(name: str, port: Input) -> dict[str, Any]:
    usual, *others = port.suffixes
    return {
        "file": f"{port.stem or name}{usual}",
        "formats": [*(suffix[1:] for suffix in others if suffix not in _UNLISTED), "zip"],
        "optional": port.optional,
        "description": port.description,
    }


def _option_port(option: Option[Any]) -> dict[str, Any]:
    values = {"default": option.default, "min": option.min, "max": option.max, "choices": list(option.choices) or None}
    given = {key: value for key, value in values.items() if value is not None}
    return {"type": option.type, "optional": option.default is None, "description": option.description, **given}
