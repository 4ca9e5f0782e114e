"""Locate Chromium, for the screenshots and the browser tests."""

import os
import shutil


def find_chromium() -> str | None:
    """Return the executable that the variable CHROMIUM names, or else the first on the PATH."""
    names = (os.environ.get("CHROMIUM", ""), "google-chrome", "chromium", "chromium-browser")
    return next(filter(None, map(shutil.which, names)), None)
