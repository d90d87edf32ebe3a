"""Archives made by the standard library, and trees as plain dictionaries."""

import io
import os
import stat
import tarfile
import zipfile
from pathlib import Path


def entry(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for key, value in fields.items():
        setattr(info, key, value)
    return info, io.BytesIO(content)


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=target)


def tar_of(*entries, compression="", **options):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode=f"w:{compression}", **options) as archive:
        for info, content in entries:
            content.seek(0)
            archive.addfile(info, content)
    return out.getvalue()


def zip_of(files, method=zipfile.ZIP_DEFLATED, **fields):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            for key, value in fields.items():
                setattr(info, key, value)
            archive.writestr(info, content, method)
    return out.getvalue()


def names_in(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return set(archive.getnames())


def tree(root):
    found = {}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = path.read_bytes() if stat.S_ISREG(mode) else None
            target = os.readlink(path) if stat.S_ISLNK(mode) else None
            found[str(path.relative_to(root))] = (oct(mode), content, target)
    return found


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def project(root):
    fill(
        root,
        {
            "README.md": b"\xef\xbb\xbfhello\r\n",
            "bin/run": b"#!/bin/sh\necho ran\n",
            "empty": b"",
            "数据 1.csv": b"a,b\n",
            ".git/HEAD": b"ref: refs/heads/main\n",
            "node_modules/" + "long-name/" * 30 + "x" * 150: bytes(range(256)) * 3000,
        },
    )
    (root / "bin/run").chmod(0o775)
    (root / ".git/HEAD").chmod(0o444)
    (root / "nothing").mkdir(0o700)
    (root / "bin/readme").symlink_to("../README.md")
    (root / "bin/python").symlink_to("/usr/bin/python3")
    (root / "dangling").symlink_to("gone/" * 40)
    return root
