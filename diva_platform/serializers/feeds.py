"""A competition's news as an Atom feed (RFC 4287)."""

import re
import uuid
from collections.abc import Sequence

from lxml import etree
from lxml.builder import ElementMaker  # type: ignore[import-not-found]

from diva_platform.serializers import markdown
from diva_platform.store.models import Competition, NewsItem

MEDIA_TYPE = "application/atom+xml"
_NAMESPACE = "http://www.w3.org/2005/Atom"
_ATOM = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE})
# XML cannot hold these, even escaped.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def atom(competition: Competition, items: Sequence[NewsItem], root: str) -> bytes:
    """`root` is the server's address. No id depends on it, so a reader sees nothing twice when the server moves."""
    page, title = f"{root}/competitions/{competition.name}/news", _xml(competition.manifest.title or competition.name)
    updated = max((item.edited_at or item.created_at for item in items), default=competition.created_at)
    entries = [
        _ATOM.entry(
            _ATOM.id(uuid.UUID(item.id, version=4).urn),
            _ATOM.title(_xml(item.title)),
            _ATOM.link(rel="alternate", type="text/html", href=f"{page}/{item.id}"),
            _ATOM.published(item.created_at.isoformat()),
            _ATOM.updated((item.edited_at or item.created_at).isoformat()),
            _ATOM.content(_xml(markdown.to_html(item.text, competition=competition.name, root=root)), type="html"),
        )
        for item in items
    ]
    feed = _ATOM.feed(
        _ATOM.id(uuid.uuid5(uuid.NAMESPACE_URL, f"{competition.name}/{competition.created_at.isoformat()}").urn),
        _ATOM.title(f"{title}: news"),
        _ATOM.link(rel="self", type=MEDIA_TYPE, href=f"{page}.atom"),
        _ATOM.link(rel="alternate", type="text/html", href=page),
        _ATOM.updated(updated.isoformat()),
        _ATOM.author(_ATOM.name(f"The organizers of {title}")),
        *entries,
    )
    return etree.tostring(feed, encoding="utf-8", xml_declaration=True)


def _xml(text: str) -> str:
    return _NOT_XML.sub("", str(text))
