"""A stream's head and tail, in bounded memory."""

_MARK = b"\n[... %d bytes omitted ...]\n"
_MARK_ROOM = 48


class Capture:
    def __init__(self, limit: int, whole_lines: bool = False) -> None:
        self._limit, self._whole_lines = limit, whole_lines
        self._kept = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        self._total += len(data)
        # Trimming only at twice the limit keeps the copying linear.
        if len(self._kept) > 2 * self._limit:
            del self._kept[self._limit : len(self._kept) - (self._limit + 1) // 2]

    @property
    def truncated(self) -> bool:
        return self._total > self._limit

    def value(self) -> bytes:
        """At most `limit` bytes. Where there is room, a line in the middle names the cut."""
        if not self.truncated:
            return bytes(self._kept)
        marked = self._limit >= 4 * _MARK_ROOM
        if self._whole_lines and not marked:  # No one could tell where a tail began.
            return bytes(self._kept[: self._kept.rfind(b"\n", 0, self._limit) + 1])
        room = self._limit - (_MARK_ROOM if marked else 0)
        head = bytes(self._kept[: room - room // 2])
        tail = bytes(self._kept[len(self._kept) - room // 2 :])
        if not marked:
            return head + tail
        # Between lines, if one ends nearby or if part of a line may not be shown.
        lines, _, unfinished = head.rpartition(b"\n")
        begun, _, following = tail.partition(b"\n")
        reach = len(head) if self._whole_lines else min(4096, len(tail) // 2)
        head = lines if len(unfinished) <= reach else head
        tail = following if len(begun) <= reach else tail
        return head + _MARK % (self._total - len(head) - len(tail)) + tail
