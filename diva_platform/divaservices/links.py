from diva_platform.serializers import links

BASE = "/api/v2"


def link(*parts: object) -> str:
    return links.link("v2", *parts)
