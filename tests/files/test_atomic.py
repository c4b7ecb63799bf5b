import errno
import os

import pytest

from unionjax.files.atomic import write_files


def test_a_full_disk_leaves_every_old_file_and_no_litter(tmp_path, monkeypatch):
    old = {tmp_path / "a": b"old a", tmp_path / "b": b"old b"}
    write_files(old)
    room = [None]

    def fsync(_):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        write_files(dict.fromkeys(old, b"new"))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "a").touch(mode=0o600)
    write_files({path: b"new"})
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
