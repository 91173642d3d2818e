from dataclasses import asdict

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.files import input_files
from diva_platform.manifests.model import PipelineManifest, Port, Publish
from diva_platform.schemas.methods import MethodSchema
from diva_platform.serializers.links import link, method_link
from diva_platform.store.models import Json, MethodVersion, TaskVersion


def method(viewer: Viewer, version: MethodVersion) -> Json:
    named, manifest = version.method, version.manifest
    shows_source = named.publish is Publish.OPEN_SOURCE or policy.owns_method(viewer, named)
    labels = input_files.label_ports(manifest)
    return MethodSchema.of(
        version,
        url=method_link(named),
        source=named.source if shows_source else "",
        inputs={name: _input(port, labels=name in labels) for name, port in manifest.inputs.items()},
        outputs={name: _port(port) for name, port in manifest.outputs.items()},
        limits=None if version.is_pipeline else manifest.limits,
        **inside(viewer, version),
    )


def inside(viewer: Viewer, version: MethodVersion) -> Json:
    """Returns the image and command, or the steps. Others than its owner see them only if it is open source."""
    return described_inside(version) if policy.sees_inside(viewer, version.method) else {}


def described_inside(version: MethodVersion) -> Json:
    manifest = version.manifest
    if isinstance(manifest, PipelineManifest):
        return {"steps": version.document["steps"]}
    return {"image": manifest.image, "digest": version.digest, "command": manifest.command}


def task(version: TaskVersion) -> Json:
    return version.document | {"version": version.number, "url": link("tasks", version.name)}


def _input(port: Port, *, labels: bool) -> Json:
    return _port(port) | ({"takes": input_files.what_it_takes(port, labels=labels)} if port.is_path else {})


def _port(port: Port) -> Json:
    return {key: value for key, value in asdict(port).items() if value not in (None, (), "") and key != "source"}
