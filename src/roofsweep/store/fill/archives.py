"""Unpacking zip and tar archives, within limits."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from roofsweep.errors import ReportError
from roofsweep.files import ARCHIVE_ENDING
from roofsweep.profilers.content import GZIP_MAGIC

MOST_UNPACKED_BYTES = 8 * 2**30
MOST_ARCHIVE_MEMBERS = 100_000

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MAGIC, _TAR_MAGIC_AT = b"ustar", 257
_PACKERS = {GZIP_MAGIC: gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, EOFError, RuntimeError)


def is_archive(path: Path, head: bytes) -> bool:
    if head.startswith(_ZIP_MAGIC):
        return True
    with suppress(OSError, *_DAMAGE), _opened(path) as file:
        return file.read(tarfile.BLOCKSIZE).startswith(_TAR_MAGIC, _TAR_MAGIC_AT)
    return bool(ARCHIVE_ENDING.search(path.name))


class Unpacker:
    """The size limit covers all that one Unpacker unpacks. Only plain files are made, and only in `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._unpacked_bytes = 0

    def unpack(self, path: Path, head: bytes) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            for name, packed in self._zip(path) if head.startswith(_ZIP_MAGIC) else self._tar(path):
                parts = PurePosixPath(name.replace("\\", "/")).parts
                target = folder.joinpath(*(part for part in parts if part.strip("/") and part != ".."))
                target.parent.mkdir(parents=True, exist_ok=True)
                with packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        except _DAMAGE as error:
            problem = f"the archive is damaged, cut short or encrypted ({error}). Copy it again, or unpack it yourself."
            raise ReportError(path, problem) from error
        return folder

    def _zip(self, path: Path) -> Iterator[tuple[str, IO[bytes]]]:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            self._reserve(path, sum(member.file_size for member in members), len(members))
            for member in members:
                yield member.filename, archive.open(member)

    def _tar(self, path: Path) -> Iterator[tuple[str, IO[bytes]]]:
        """A tar file has no index, so the limits are checked while reading. Links and devices are skipped."""
        with _opened(path) as file, tarfile.open(fileobj=file, mode="r:") as archive:
            for count, member in enumerate(archive, 1):
                self._reserve(path, member.size, count)
                if member.isfile() and (packed := archive.extractfile(member)):
                    yield member.name, packed
            # tarfile takes a cut or damaged header for the end, and a checksum is only met by reading up to it.
            rest = file.read(MOST_ARCHIVE_MEMBERS * tarfile.BLOCKSIZE)
            if not rest or rest.strip(b"\0"):
                raise tarfile.ReadError("it has no proper end")

    def _reserve(self, path: Path, size: int, members: int) -> None:
        """The stated sizes can be trusted: neither library reads further than them."""
        if self._unpacked_bytes + size > MOST_UNPACKED_BYTES or members > MOST_ARCHIVE_MEMBERS:
            raise ReportError(
                path,
                f"it unpacks to {(self._unpacked_bytes + size) / 2**30:.1f} GiB or more in {members:,} files, past the "
                f"limit of {MOST_UNPACKED_BYTES // 2**30} GiB and {MOST_ARCHIVE_MEMBERS:,} files. Unpack it yourself.",
            )
        self._unpacked_bytes += size


def _opened(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        head = file.read(8)
    opener = next((opener for magic, opener in _PACKERS.items() if head.startswith(magic)), open)
    return opener(path, "rb")  # type: ignore[operator,no-any-return]
