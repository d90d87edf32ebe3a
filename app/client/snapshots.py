"""A workspace's snapshots."""

from collections.abc import Iterator, Sequence

from app.client.results import Change, Page, Restored, Snapshot
from app.client.transport import PATIENT, Transport, given, quoted


class Snapshots:
    def __init__(self, transport: Transport, workspace_url: str) -> None:
        self._transport, self._url = transport, f"{workspace_url}/snapshots"

    def take(self, label: str | None = None) -> Snapshot:
        body = given(label=label)
        return self._transport.call(Snapshot, "POST", self._url, json=body, timeout=PATIENT)

    def list(self) -> Iterator[Snapshot]:
        return self._transport.every(Page[Snapshot], self._url)

    def changes(self, snapshot_id: str) -> Iterator[Change]:
        """What differs now."""
        return self._transport.every(Page[Change], f"{self._url}/{quoted(snapshot_id)}/changes")

    def restore(self, snapshot_id: str, paths: Sequence[str] | None = None) -> Restored:
        """Ends the workspace's sessions, and removes newer files."""
        url, body = f"{self._url}/{quoted(snapshot_id)}/restore", given(paths=paths)
        return self._transport.call(Restored, "POST", url, json=body, timeout=PATIENT)
