from dataclasses import asdict

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.manifests.model import PipelineManifest, Port, Publish
from diva_platform.serializers.common import link, method_link, moment
from diva_platform.store.models import Json, MethodVersion, TaskVersion


def method(viewer: Viewer, version: MethodVersion) -> Json:
    named, manifest = version.method, version.manifest
    return {
        "kind": manifest.kind,
        "name": named.name,
        "owner": named.owner.name,
        "full_name": named.full_name,
        "version": version.number,
        "versions": [{"version": other.number, "withdrawn": other.withdrawn} for other in named.versions],
        "url": method_link(named),
        "publish": named.publish,
        **asdict(manifest.about),
        "source": named.source
        if named.publish is Publish.OPEN_SOURCE or policy.acts_for(viewer, named.owner_id)
        else "",
        "task": manifest.task,
        "mode": manifest.mode,
        "inputs": {name: _port(port) for name, port in manifest.inputs.items()},
        "outputs": {name: _port(port) for name, port in manifest.outputs.items()},
        "limits": None if version.is_pipeline else asdict(manifest.limits),
        "created_at": moment(version.created_at),
        **inside(viewer, version),
    }


def inside(viewer: Viewer, version: MethodVersion) -> Json:
    """What only an open-source method shows to others."""
    if not policy.sees_inside(viewer, version.method):
        return {}
    manifest = version.manifest
    if isinstance(manifest, PipelineManifest):
        return {"steps": version.document["steps"]}
    return {"image": manifest.image, "digest": version.digest, "command": manifest.command}


def task(version: TaskVersion) -> Json:
    return version.document | {"version": version.number, "url": link("tasks", version.name)}


def _port(port: Port) -> Json:
    return {key: value for key, value in asdict(port).items() if value not in (None, (), "") and key != "source"}
