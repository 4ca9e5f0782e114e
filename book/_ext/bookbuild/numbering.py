"""Number figures, equations and exercises by chapter, as 3.1, from the page's file name."""

import re
from collections import Counter

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def setup(app: Sphinx) -> None:
    """Renumber after Sphinx has assigned consecutive numbers across the book."""
    app.connect("env-get-updated", _number_by_chapter, priority=900)


def _number_by_chapter(app: Sphinx, env: BuildEnvironment) -> list[str]:
    counts: Counter[tuple[tuple[int, ...], str]] = Counter()
    for docname, numbers_by_kind in env.toc_fignumbers.items():  # In reading order.
        chapter = tuple(map(int, re.findall(r"(?:^|/)(\d+)-", docname)))
        for kind, numbers in numbers_by_kind.items():
            for target in numbers:
                counts[chapter, kind] += 1
                numbers[target] = (*chapter, counts[chapter, kind])
    return []
