"""Atomic replacement of files, and the check that an output path is writable."""

import errno
import os

import pytest

from dynsys.support.atomic_write import check_writable, write_atomically
from dynsys.support.errors import InputError


def test_target_is_created_only_after_write_completes(tmp_path):
    target = tmp_path / "new" / "folders" / "table.csv"
    with write_atomically(target) as temporary_path:
        assert (temporary_path.parent, temporary_path.suffix) == (target.parent, ".csv")
        temporary_path.write_text("done")
        assert not target.exists()
    assert target.read_text() == "done"
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("failure", "expected_type", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), InputError, "table.csv.*No space"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_failed_write_preserves_target_and_removes_temporary_file(tmp_path, failure, expected_type, message):
    target = tmp_path / "table.csv"
    target.write_text("old")
    with pytest.raises(expected_type, match=message), write_atomically(target) as temporary_path:
        temporary_path.write_text("half")
        raise failure
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_permissions_match_direct_write(tmp_path):
    reference, target = tmp_path / "plain", tmp_path / "target"
    reference.write_text("")
    with write_atomically(target):
        pass
    assert target.stat().st_mode == reference.stat().st_mode
    target.chmod(0o640)
    with write_atomically(target):
        pass
    assert target.stat().st_mode & 0o777 == 0o640


def test_write_follows_symlink(tmp_path):
    link = tmp_path / "link.csv"
    link.symlink_to(tmp_path / "real.csv")
    with write_atomically(link) as temporary_path:
        temporary_path.write_text("new")
    assert link.is_symlink()
    assert (tmp_path / "real.csv").read_text() == "new"


def test_only_regular_files_are_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"), write_atomically(tmp_path / "pipe"):
        pass
    with pytest.raises(InputError, match="is a directory"), write_atomically(tmp_path):
        pass


def test_regular_file_as_parent_directory_is_rejected(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="file' is not a directory"):
        check_writable(tmp_path / "file" / "below")
    with pytest.raises(InputError, match="file' is not a directory"), write_atomically(tmp_path / "file/a"):
        pass


def test_check_writable_creates_no_directories(tmp_path):
    check_writable(tmp_path / "not" / "yet")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.geteuid() == 0, reason="root bypasses file permissions")
def test_read_only_directory_is_rejected(tmp_path):
    tmp_path.chmod(0o500)
    with pytest.raises(InputError, match="Permission denied"):
        check_writable(tmp_path / "paper")
