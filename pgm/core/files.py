"""Telling a file's encoding, and saving one whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgm.core.errors import PGMError

_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "windows-1252"}  # by preference


def encoding_of(data: bytes) -> str | None:
    """The first of UTF-8, UTF-16 and Windows-1252 that fits, whatever the text says of itself."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data, cp_isolation=list(_ENCODINGS), threshold=100, preemptive_behaviour=False
    )
    # The library's own ranking can put Windows-1252 above valid UTF-8.
    fitting = {match.encoding for match in matches}
    return next((name for known, name in _ENCODINGS.items() if known in fitting), None)


def save_target(path: str | os.PathLike[str]) -> Path:
    """Where a file would be saved. Its folder must exist."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise PGMError(f"Cannot save {path}: the folder {target.parent} does not exist.")
    return target


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft with the same file name, which replaces `path` only if the block succeeds."""
    target = save_target(path)
    if target.exists() and not target.is_file():
        raise PGMError(f"Cannot save {path}: it is not a regular file.")
    # On Windows a file keeps the rights of the folder it was made in, and tempfile's are private.
    folder = target.with_name(f".saving-{uuid.uuid4().hex[:12]}")
    folder.mkdir()
    try:
        draft = folder / Path(path).name
        # The draft of a private file is private from the start.
        draft.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
