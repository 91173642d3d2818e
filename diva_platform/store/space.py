"""Refuses new work before the disk is full, so that accepted work has room to finish."""

import logging
import shutil
from datetime import timedelta

from diva_platform.errors import PlatformFault
from diva_platform.settings import MEGABYTE, Settings

_log = logging.getLogger(__name__)

# A file that nothing needs stays on the disk until `diva gc` finds it, which takes about this long.
GARBAGE_LINGERS = timedelta(days=1)


def spare_bytes(settings: Settings) -> int:
    """Returns the free bytes above the reserve DIVA_MIN_FREE_MB. It is negative if less than that is free."""
    free = min(shutil.disk_usage(folder).free for folder in (settings.home, settings.scratch))
    return free - int(settings.min_free_mb * MEGABYTE)


def require_room(settings: Settings, incoming_bytes: int = 0) -> None:
    if spare_bytes(settings) < incoming_bytes:
        _log.warning("Work was refused for lack of disk space. Run 'diva gc', or give the disk more room.")
        raise PlatformFault(
            "The server is short of disk space, so it cannot take this now. Nothing was lost, and no quota was used. "
            "Try again later, or tell the organizer."
        )
