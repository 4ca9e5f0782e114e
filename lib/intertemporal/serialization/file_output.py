"""Atomic writing of result files, which replaces only this library's output."""

import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from intertemporal.errors import InputError


def write_file(
    path: Path, serialise: Callable[[], bytes], is_replaceable: Callable[[Path], bool]
) -> Path:
    """Write the bytes of `serialise()` to `path`, or to the target if `path` is a symbolic link.

    An existing file is replaced only if it is writable, and either empty or accepted by
    `is_replaceable`. It keeps its permissions. After any failure it is unchanged, and no temporary
    file remains.
    """
    target = Path(os.path.realpath(path))
    try:
        _check_replaceable(path, target, is_replaceable)
        contents = serialise()
        # Serialising can take seconds, in which another program may have written the file.
        _replace_atomically(target, contents, _check_replaceable(path, target, is_replaceable))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Close any program that has it open, "
            "or choose a directory that exists, has free space and is writable."
        ) from error
    return path


def _check_replaceable(
    path: Path, target: Path, is_replaceable: Callable[[Path], bool]
) -> int | None:
    """Raise unless `target` may be written. Return its permission bits, or None if it is absent."""
    try:
        status = target.stat()
    except FileNotFoundError:
        if target.parent.is_dir():
            return None
        raise OSError(errno.ENOENT, f"there is no directory {target.parent}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file. Pass the name of a file as `path`.")
    # os.access is always true for root, so the permission bits are checked too.
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        cause, remedy = "is read-only", "Make it writable"
    elif status.st_size and not is_replaceable(target):
        cause = "is not a file of this kind that intertemporal wrote, or has been edited since"
        remedy = "Delete it yourself"
    else:
        return stat.S_IMODE(status.st_mode)
    raise InputError(
        f"{path} {cause}, so it was not replaced. {remedy}, or pass another path, such as "
        f"{str(_find_unused_path(path))!r}."
    )


def _find_unused_path(path: Path) -> Path:
    suffix_number = 2
    while os.path.lexists(candidate := path.with_stem(f"{path.stem}-{suffix_number}")):
        suffix_number += 1
    return candidate


def _replace_atomically(target: Path, contents: bytes, mode: int | None) -> None:
    # Unlike a file from `tempfile`, a sibling gets the umask and the directory's access list.
    temporary_path = target.with_name(f".saving-{uuid4().hex}")
    try:
        with temporary_path.open("xb") as file:
            if mode is not None and mode != stat.S_IMODE(temporary_path.stat().st_mode):
                temporary_path.chmod(mode)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)
