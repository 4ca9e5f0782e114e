"""Show the Binder button, source button and pip URL only if the repository's URL is known."""

import os
import re
import shutil
import subprocess

from sphinx.application import Sphinx
from sphinx.config import Config

_INSTALLATION_WITH_URL = """\
With git installed, one command fetches the source from <{url}> and installs it:

```sh
python -m pip install "git+{url}"
```"""
_INSTALLATION_WITHOUT_URL = """\
This copy of the book was built without the repository's address. Get the source from the same place
or person as the book."""


def setup(app: Sphinx) -> None:
    """Set the repository's URL before the theme reads its options."""
    app.connect("config-inited", _set_repository)
    app.connect("source-read", _expand_placeholders)


def parse_repository_url(remote: str) -> str | None:
    """Return the HTTPS URL of a GitHub or GitLab `remote` without credentials, or else None."""
    match = re.fullmatch(
        r"(?:\w+://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/](.+?)(?:\.git)?/?", remote.strip()
    )
    return f"https://{match[1]}/{match[2]}" if match else None


def expand_placeholders(page: str, url: str) -> str:
    """Replace the comment lines `% repository-NAME` in `page`. `url` is empty if it is unknown."""
    replacements = {
        "installation": _INSTALLATION_WITH_URL.format(url=url)
        if url
        else _INSTALLATION_WITHOUT_URL,
        "citation": f"Its address is <{url}>." if url else "",
    }
    return re.sub(r"(?m)^% repository-(\w+)$", lambda match: replacements[match[1]], page)


def _expand_placeholders(app: Sphinx, docname: str, source: list[str]) -> None:
    source[0] = expand_placeholders(source[0], app.config.html_theme_options["repository_url"])


def _read_git_remote(directory: os.PathLike[str]) -> str:
    if not shutil.which("git"):
        return ""
    command = ["git", "remote", "get-url", "origin"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout


def _set_repository(app: Sphinx, config: Config) -> None:
    options = config.html_theme_options
    url = options["repository_url"] or parse_repository_url(_read_git_remote(app.srcdir))
    if url:
        options.update(repository_url=url, use_repository_button=True)
    else:
        options["launch_buttons"] = {}
