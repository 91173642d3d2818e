"""Works on profiles: one number for each row, or for each column, of a page."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster


def smooth(profile: Raster, sigma: float) -> Raster:
    return np.asarray(cv2.GaussianBlur(profile[None], (0, 1), sigma, borderType=cv2.BORDER_CONSTANT)[0])


def best_stretch(gains: Raster) -> tuple[int, int]:
    """The start and end of the slice with the greatest sum."""
    totals = np.concatenate([[0], np.cumsum(gains)])
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: end + 1].argmin()), end


def strip_sums(page: Raster, width: int) -> tuple[Raster, Raster]:
    """The profile of each upright strip, and the x of the strips' middles."""
    count = -(-page.shape[1] // width)
    padded = np.zeros((len(page), count * width), np.float32)
    padded[:, : page.shape[1]] = page
    sums = (padded.reshape(-1, width) @ np.ones(width, np.float32)).reshape(-1, count)
    return np.ascontiguousarray(sums.T), (np.arange(count) + 0.5) * width
