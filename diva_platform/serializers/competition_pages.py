import re
from pathlib import PurePosixPath
from urllib.parse import quote

from diva_platform.competitions import page_images
from diva_platform.schemas.competition_pages import NewsItemSchema, PageImageSchema
from diva_platform.serializers import markdown
from diva_platform.serializers.links import link
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, Json, NewsItem, PageImage

_MAX_WARNINGS = 20


def news_item(competition: Competition, shown: NewsItem) -> Json:
    return NewsItemSchema.of(shown, url=link("competitions", competition.name, "news", shown.id))


def image(competition: Competition, shown: PageImage) -> Json:
    words = re.sub(r"[\W_]+", " ", PurePosixPath(shown.name).stem).strip()
    url = link("competitions", competition.name, "images", shown.name)
    return PageImageSchema.of(shown, url=url, markdown=f"![{words}]({quote(shown.name)})")


def missing_image_warnings(session: Session, competition: Competition, *texts: str) -> list[str]:
    wanted = {markdown.image_name(path) for text in texts for path in markdown.image_paths(text)}
    missing = sorted(wanted - page_images.names(session, competition))
    return [markdown.missing_image_warning(competition.name, name) for name in missing[:_MAX_WARNINGS]]
