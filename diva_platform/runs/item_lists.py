"""The list of items that a `mode: set` run is given.

A short one stands in the run's row. One that grows with a split is stored as a file, before the transaction.
"""

from diva_platform.store.blobs import Blobs
from diva_platform.store.models import Json


def put(blobs: Blobs, item_list: Json) -> Json:
    """What stands for it in the run's row."""
    return {"count": len(item_list["items"]), "file": blobs.put_index("items.json", item_list)}


def read(blobs: Blobs, item_list: Json) -> Json:
    whole: Json = blobs.read_json(item_list["file"]) if "file" in item_list else item_list
    return whole


def count(item_list: Json) -> int:
    return int(item_list["count"]) if "file" in item_list else len(item_list["items"])
