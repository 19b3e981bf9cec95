"""Locks and scratch folders of the processes that share a data folder. A kill frees a lock."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

# Held by whoever is creating or upgrading the tables.
PREPARING = "preparing"
# Shared by every command while it runs, so that `restore` can wait for them all to end.
IN_USE = "in-use"
# Held by `restore`. `serve` watches it, stops, and starts again afterwards.
RESTORING = "restoring"
# Held by `meaning`.
SWITCHING_MEANING = "meaning"
# Shared by every backup and restore, while it has a scratch folder.
SCRATCH = "scratch"
SCRATCH_PREFIX = ".nursedesk-"


class RestartAfterRestore(Exception):
    """This command has stopped for a restore, and wants to be run again after it."""


@contextmanager
def hold(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a lock. Without `wait`, raises BlockingIOError if another process has it."""
    with (settings.DATA_DIR / f"{name}.lock").open("a") as file:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
        yield


def is_held(name: str) -> bool:
    try:
        with hold(name, wait=False):
            return False
    except BlockingIOError:
        return True


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """For a copy of the desk. A link in the data folder lets it be found after a kill."""
    with (
        hold(SCRATCH, shared=True),
        tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=parent) as name,
    ):
        path = Path(name).absolute()
        link = settings.DATA_DIR / f"{path.name}.link"
        link.symlink_to(path)
        try:
            yield path
        finally:
            link.unlink()


def remove_abandoned_scratch() -> None:
    """Remove what a killed backup or restore left."""
    with suppress(BlockingIOError), hold(SCRATCH, wait=False):
        for path in settings.DATA_DIR.glob(f"{SCRATCH_PREFIX}*"):
            if path.resolve().name.startswith(SCRATCH_PREFIX):
                shutil.rmtree(path.resolve(), ignore_errors=True)
            if path.is_symlink():
                path.unlink()
