"""What the scripts of a form need to know in order to send books and many files."""

from diva_platform.files.books.pages import MAX_PAGES
from diva_platform.manifests.compatibility import PICTURE_FORMATS, accepts, formats_of
from diva_platform.manifests.model import MethodManifest, PortType
from diva_platform.settings import GIGABYTE, MEGABYTE, Settings
from diva_platform.store.models import Json


def page_inputs(manifest: MethodManifest) -> dict[str, list[str] | None]:
    """For each file input, the kinds of book that are taken apart for it, or None if it takes no pictures."""
    return {
        name: [kind for kind in ("pdf", "tif", "zip") if not accepts(port, kind)]
        if PICTURE_FORMATS.keys() & set(formats_of(port))
        else None
        for name, port in manifest.inputs.items()
        if port.type is PortType.FILE
    }


def limits(settings: Settings) -> Json:
    return {
        "request_bytes": int(settings.max_upload_mb * MEGABYTE),
        "storage_bytes": int(settings.max_call_storage_gb * GIGABYTE),
        "pages": MAX_PAGES,
    }
