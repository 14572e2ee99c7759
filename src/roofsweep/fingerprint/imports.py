"""What a Python program imported: its modules' files, and the versions of their packages."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from roofsweep.fingerprint.commands import Named, is_file, text_of
from roofsweep.fingerprint.libraries import output_of

_HOOK = Path(__file__).with_name("imports_hook.py")
_PYTHON = re.compile(r"python[\d.]*t?")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/\w+")
# These profilers are Python programs themselves.
_PROFILERS = re.compile(r"rocprof|omniperf")
# Kernels that are compiled on first use: another variant, or another study, may write them anew.
_CACHES = re.compile(r"/(torch_extensions/|torchinductor_|\.triton/)")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*|.*)")
_DOTTED = re.compile(r"[\w.]+")
_KERNEL_FILE = re.compile(r"""["']([\w./-]+\.(?:cu|cuh|hip|cpp|cl|ptx))["']""")


def asking_for_imports(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """`folder` must be one that all ranks can see."""
    if os.pathsep in str(folder):
        return {}
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(_HOOK, folder / "sitecustomize.py")
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), env.get("PYTHONPATH"))))}


def imported_files(folder: Path, named: Named) -> set[Path]:
    """The imported modules, and the kernel source files that the user's modules name and so may compile at run time."""
    found = _listed(folder) or _imported_by_text(named)
    for module in [path for path in {*found, *named.files} if path.suffix == ".py" and not _INSTALLED.match(str(path))]:
        names = _KERNEL_FILE.findall(text_of(module))
        found |= {path for name in names for start in (module.parent, named.cwd) if is_file(path := start / name)}
    return {path for path in found if not _CACHES.search(str(path))}


def _imported_by_text(named: Named) -> set[Path]:
    """Follows `import` lines, for a Python that left no list of modules, as when a script replaces PYTHONPATH."""
    queue = [path for path in named.files if path.suffix == ".py"]
    roots = {*named.folders, *(path.parent for path in queue)}
    roots |= {root for python in named.files if _PYTHON.fullmatch(python.name) for root in _import_path(python, named)}
    if "-m" in named.words:
        queue += [path for word in named.words if _DOTTED.fullmatch(word) for path in _module_files(word, roots)]
    found: set[Path] = set()
    while queue:
        if (module := queue.pop()) not in found:
            found.add(module)
            # An installed package's version stands for the rest of it.
            for package, imported in () if _INSTALLED.match(str(module)) else _IMPORT.findall(text_of(module)):
                dots = len(package) - len(package.lstrip("."))
                for name in ("", *_DOTTED.findall(imported)):
                    queue += _module_files(f"{package}.{name}", module.parents[dots - 1 : dots] if dots else roots)
    return found - named.files.keys()


def _import_path(python: Path, named: Named) -> list[Path]:
    script = "import os, sys; print(os.path.dirname(os.__file__), *sys.path, sep='\\n')"
    standard, *folders = output_of([str(python), "-c", script], named.env, named.cwd).splitlines() or [""]
    return [named.cwd / own for own in folders if not own.startswith(standard) or own.endswith("-packages")]


def _module_files(name: str, roots: Iterable[Path]) -> Iterator[Path]:
    """The files of the module, and of the packages that it is in."""
    for path in roots:
        for part in filter(None, name.split(".")):
            path /= part
            yield from filter(is_file, (Path(f"{path}.py"), path / "__init__.py", path / "__main__.py"))


def _listed(folder: Path) -> set[Path]:
    """The files that the hook listed. The standard library is left out, since the interpreter stands for it."""
    found = set()
    for listing in folder.glob("*.loaded"):
        fields = os.fsdecode(listing.read_bytes()).split("\0")
        if len(fields) > 3 and not _PROFILERS.match(Path(fields[1]).name):
            cwd, _, standard, *files = fields
            found |= {Path(cwd, name) for name in files if not name.startswith(standard) or _INSTALLED.match(name)}
    return found


def packages_of(files: Iterable[Path]) -> set[Path]:
    return {Path(found[0]) for file in files if (found := _INSTALLED.match(str(file)))}


def version_of(package: Path) -> str | None:
    records = package.parent.glob(f"{glob.escape(package.name)}-*.dist-info")
    return ", ".join(sorted(record.stem.partition("-")[2] for record in records)) or None
