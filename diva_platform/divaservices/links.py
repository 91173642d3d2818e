from diva_platform.serializers import common

BASE = "/api/v2"


def link(*parts: object) -> str:
    return common.link("v2", *parts)
