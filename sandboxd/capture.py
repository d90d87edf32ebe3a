"""A stream's head and tail, in bounded memory."""

_MARK = "\n[... {} bytes omitted ...]\n"
_MARK_ROOM = 48


class Capture:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        self._total += len(data)
        # Trimming only at twice the limit keeps the copying linear.
        if len(self._kept) > 2 * self._limit:
            half = (self._limit + 1) // 2
            del self._kept[half : len(self._kept) - half]

    @property
    def truncated(self) -> bool:
        return self._total > self._limit

    def value(self) -> bytes:
        """At most `limit` bytes. Where there is room, a line in the middle names the cut."""
        if not self.truncated:
            return bytes(self._kept)
        marked = self._limit >= 4 * _MARK_ROOM
        room = self._limit - (_MARK_ROOM if marked else 0)
        head = bytes(self._kept[: room - room // 2])
        tail = bytes(self._kept[len(self._kept) - room // 2 :])
        if not marked:
            return head + tail
        # Whole lines, where one ends nearby: half a secret would slip past masking.
        reach = min(4096, len(tail) // 2)
        if (end := head.rfind(b"\n", len(head) - reach)) >= 0:
            head = head[:end]
        tail = tail[tail.find(b"\n", 0, reach) + 1 :]
        return head + _MARK.format(self._total - len(head) - len(tail)).encode() + tail
