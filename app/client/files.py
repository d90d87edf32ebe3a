"""A workspace's files. Paths are relative to its root."""

from collections.abc import Iterator, Sequence
from typing import IO, Any, Literal

from app.client.results import Entry, File, Imported, Match, Page
from app.client.transport import PATIENT, Transport, decoded, given, quoted

_CHUNK_BYTES = 2**20


class Files:
    def __init__(self, transport: Transport, workspace_url: str) -> None:
        self._transport, self._url = transport, workspace_url

    def read(self, path: str, *, offset: int | None = None, length: int | None = None) -> File:
        return self._file("GET", path, params=given(offset=offset, length=length))

    def write(self, path: str, content: str, *, if_match: str | None = None) -> File:
        """With the `etag` of a read, it is refused if the file has changed since."""
        headers = {} if if_match is None else {"If-Match": if_match}
        return self._file("PUT", path, json={"content": content}, headers=headers)

    def edit(self, path: str, old_text: str, new_text: str, *, replace_all: bool = False) -> None:
        body = given(path=path, old_text=old_text, new_text=new_text, replace_all=replace_all)
        self._transport.send("POST", f"{self._url}/tools/file_edit", json=body)

    def delete(self, path: str, *, recursive: bool = False) -> None:
        self._transport.send("DELETE", self._at("files", path), params={"recursive": recursive})

    def mkdir(self, path: str) -> None:
        self._transport.send("POST", f"{self._url}/mkdir", json={"path": path})

    def move(self, source: str, target: str, *, overwrite: bool = False) -> None:
        body = {"from": source, "to": target, "overwrite": overwrite}
        self._transport.send("POST", f"{self._url}/move", json=body)

    def stat(self, path: str) -> Entry:
        return self._transport.call(Entry, "GET", f"{self._url}/stat", params={"path": path})

    def list(self, path: str = "") -> Iterator[Entry]:
        """One folder's entries."""
        return self._transport.every(Page[Entry], f"{self._url}/tree", path=path, limit=1000)

    def find(self, containing: str = "") -> Iterator[Entry]:
        """Files at any depth whose path contains a text, in any letter case."""
        return self._transport.every(Page[Entry], f"{self._url}/files", q=containing, limit=1000)

    def grep(
        self,
        text: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        ignore_case: bool = False,
        limit: int | None = None,
    ) -> Page[Match]:
        body = given(text=text, path=path, glob=glob, ignore_case=ignore_case, limit=limit)
        url = f"{self._url}/tools/grep_search"
        return self._transport.call(Page[Match], "POST", url, json=body)

    def upload(self, path: str, source: bytes | IO[bytes]) -> None:
        self._put(self._at("artifacts", path), {}, source)

    def download(self, path: str, target: IO[bytes]) -> None:
        self._get(self._at("artifacts", path), {}, target)

    def import_archive(
        self, source: bytes | IO[bytes], path: str = "", *, strip_components: int = 0
    ) -> Imported:
        """Unpack a tar, tar.gz or zip into a new or empty folder."""
        query = {"path": path, "strip_components": strip_components}
        return decoded(self._put(f"{self._url}/archive", query, source), Imported)

    def export_archive(
        self,
        target: IO[bytes],
        path: str = "",
        *,
        format: Literal["tar", "tar.gz", "zip"] = "tar.gz",
        exclude: str | Sequence[str] = (),
    ) -> None:
        patterns = [exclude] if isinstance(exclude, str) else [*exclude]
        query = {"path": path, "format": format, "exclude": patterns}
        self._get(f"{self._url}/archive", query, target)

    def _at(self, route: str, path: str) -> str:
        return f"{self._url}/{route}/{quoted(path)}"

    def _file(self, method: str, path: str, **options: Any) -> File:
        response = self._transport.send(method, self._at("files", path), **options)
        file = decoded(response.content, File)
        file.etag = response.headers.get("ETag", "")
        return file

    def _put(self, url: str, query: dict[str, Any], source: bytes | IO[bytes]) -> bytes:
        # Given a file, httpx announces its size on disk: 0 for a pipe, and wrong for gzip.open.
        body = source if isinstance(source, bytes) else _chunks(source)
        return self._transport.send("PUT", url, params=query, content=body, timeout=PATIENT).content

    def _get(self, url: str, query: dict[str, Any], target: IO[bytes]) -> None:
        with self._transport.stream("GET", url, params=query, timeout=PATIENT) as response:
            target.writelines(response.iter_bytes())


def _chunks(source: IO[bytes]) -> Iterator[bytes]:
    while chunk := source.read(_CHUNK_BYTES):
        yield chunk
