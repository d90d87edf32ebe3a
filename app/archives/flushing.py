"""Getting an import onto the disk while it is still being unpacked."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from app.archives.members import Member
from app.files.beneath import sync_file_system

_STEP_BYTES = 8 * 2**20


def durably(unpack: Callable[[Iterable[Member]], None], members: Iterable[Member], fd: int) -> None:
    """All that `unpack` made on the file system of `fd` is on disk when this returns."""
    flushes: list[Future[None]] = []

    def flushed_behind() -> Iterator[Member]:
        unflushed = 0
        for member in members:
            yield member
            unflushed += member.size
            if unflushed > _STEP_BYTES and (not flushes or flushes[-1].done()):
                flushes.append(flusher.submit(sync_file_system, fd))
                unflushed = 0

    with ThreadPoolExecutor(1) as flusher:
        unpack(flushed_behind())
        sync_file_system(fd)
    for flush in flushes:
        flush.result()  # The kernel reports a failed write once, to whichever flush comes first.
