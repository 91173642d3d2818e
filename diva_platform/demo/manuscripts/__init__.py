"""Synthetic manuscript pages with exact ground truth, in the formats of DIVA-HisDB."""

from diva_platform.demo.manuscripts.files import write_page
from diva_platform.demo.manuscripts.styles import STYLES

__all__ = ["STYLES", "write_page"]
