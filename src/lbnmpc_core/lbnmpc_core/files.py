"""Writing that never leaves half a file or overwrites an earlier run."""

import itertools
import os
import time
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """A reader of `path` sees the old content or all of the new."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def new_folder(parent: Path, name: str = "") -> Path:
    """Create a folder that did not exist: `name`, or the date and time, with a number if that is taken."""
    name = name or time.strftime("%Y-%m-%d_%H-%M-%S")
    parent.mkdir(parents=True, exist_ok=True)
    counter = itertools.count(2)
    folder = parent / name
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{name}_{next(counter)}"
        else:
            return folder.resolve()
