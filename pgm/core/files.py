"""Saving a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgm.core.errors import PGMError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft with the same file name, which replaces `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise PGMError(f"Cannot save {path}: the folder {target.parent} does not exist.")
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
