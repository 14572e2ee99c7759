"""Reading the device code in a program or a shared library, of either vendor."""

from collections.abc import Mapping
from mmap import ACCESS_READ, mmap
from pathlib import Path

from roofsweep.binaries import amd, nvidia
from roofsweep.binaries.record import Contents, UnreadableError
from roofsweep.elf import MALFORMED, Elf, Section

# Only the vendors' libraries are larger, and they would take minutes to read.
_MOST_MB = 128


def device_code(path: Path) -> Section | None:
    """The section that holds device code. None if there is none, or if this is not a linked ELF file."""
    try:
        with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            elf = Elf(data)
    except (OSError, *MALFORMED):
        return None
    return (elf.by_name.get(nvidia.SECTION) or elf.by_name.get(amd.SECTION)) if elf.is_linked else None


def read(path: Path, section: Section, env: Mapping[str, str], build_log: str = "") -> Contents:
    try:
        if section.size > _MOST_MB * 10**6:
            raise UnreadableError(f"was not read, as it has over {_MOST_MB} MB of device code.")
        if section.name == nvidia.SECTION:
            return Contents(nvidia.read(path.absolute(), env, build_log), [])
        with path.open("rb") as file:
            file.seek(section.start)
            return Contents(amd.read(file.read(section.size)), [])
    except UnreadableError as error:
        problem = str(error)
    except OSError as error:
        problem = f"was not read ({error.strerror})."
    except MALFORMED:
        problem = "has device code that is damaged, or in a form that roofsweep does not know."
    return Contents([], [f"{path.name} {problem}"])
