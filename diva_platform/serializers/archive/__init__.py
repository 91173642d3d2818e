"""A competition as one ZIP, to publish with its paper. See docs/archive.md.

`plan.py` decides what goes in, from one state of the leaderboards. `items.py` reads the rest while it is being sent.
"""

import itertools
from collections.abc import Iterator

from diva_platform.files import zip_stream
from diva_platform.serializers.archive import documents, items
from diva_platform.serializers.archive.plan import Plan
from diva_platform.store.database import Store


def stream(store: Store, plan: Plan) -> Iterator[bytes]:
    """The pieces need no request, and no database connection is held between two of them."""
    members = itertools.chain(
        documents.members(plan),
        items.of_files(store.blobs, plan.images.items()),
        itertools.chain.from_iterable(items.of_split(store, one) for one in plan.splits),
        itertools.chain.from_iterable(items.of_entry(store, one) for one in plan.entries),
    )
    return zip_stream.stream(members, plan.name, plan.made, store.settings.scratch)
