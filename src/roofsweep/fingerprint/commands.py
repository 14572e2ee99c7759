"""The files, programs and variables that a command names, followed through shell scripts and build files."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from pathlib import Path

from roofsweep.files import shell_words
from roofsweep.fingerprint.places import is_system
from roofsweep.fingerprint.variables import used_by_script

_BUILD_FILES = ("GNUmakefile", "makefile", "Makefile", "CMakeLists.txt", "CMakePresets.json", "meson.build")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".mk", ".cmake")
_BUILD_TOOLS = {"make", "gmake", "cmake", "ninja", "meson"}
_IMPLICIT_COMPILERS = {"nvcc": ("gcc",)} | dict.fromkeys(_BUILD_TOOLS, ("cc", "c++"))
_COMPILED_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".f90")
_LARGEST_TEXT = 2**20
_MOST_MATCHES = 2000

_WORD = re.compile(r"[\w./+*~-]+")
_COMMENT = re.compile(r"(?m)(^|\s)#(?!!).*")
# A Makefile's `clean` names all that the runs write.
_NOT_READ = re.compile(r"(?<![\w./-])-?(?:rm|\$[({]RM[)}])[ \t](?:\\\n|[^\n;&|])*|(?<=\s)\d?>>?[ \t]*[\w./+-]+")
_VARIABLE = re.compile(r"\$[({]?([A-Za-z_]\w*)[)}]?")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export +)?(\w+) *[:?]?= *["']?([\w./+-]+)["']?[ \t]*$""")
_QUOTED = re.compile(r""""([^"\n]*)"|'([^'\n]*)'""")
_SHELL_LINE = re.compile(r"#!.*\b(ba|da|k|z)?sh\b")


class Named:
    """What a command names. `programs` maps a word to its program on PATH. Relative paths may start in `folders`."""

    def __init__(self, cwd: Path, env: Mapping[str, str], is_build: bool) -> None:
        self.files: dict[Path, None] = {}
        self.programs: dict[str, Path] = {}
        self.variables: set[str] = set()
        self.folders: dict[Path, None] = {cwd: None}
        self.words: set[str] = set()
        self.cwd, self.env, self._is_build = cwd, env, is_build
        self._seen: set[tuple[Path, str]] = set()
        self._absent: list[Path] = []
        self._followed: set[str] = set()

    def add_words(self, words: Iterable[str]) -> None:
        for word in words:
            self._add_word(word.partition("=")[2], self.cwd)
            self._add_word(word, self.cwd)
            self._add_text(word, self.cwd)

    def add_paths(self, values: Iterable[str]) -> None:
        for value in values:
            self._add_word(value, self.cwd)

    def add_script(self, script: str) -> None:
        self.add_words(shell_words(self._without_outputs(script)))

    def add_new_folders(self) -> None:
        """Adds the folders that were named before they existed."""
        self.folders |= dict.fromkeys(filter(os.path.isdir, self._absent))

    def _without_outputs(self, text: str) -> str:
        return _NOT_READ.sub(" ", text) if self._is_build else text

    def _add_text(self, text: str, folder: Path) -> None:
        self.variables |= used_by_script(text)
        values = {**dict(_ASSIGNMENT.findall(text)), **self.env, "PATH": ""} if "$" in text else {}
        text = _VARIABLE.sub(lambda found: values.get(found[1], ""), text)
        for word in _WORD.findall(text):
            self._add_word(word, folder)
            if word.startswith("/") and "*" not in word:
                self._add_word(f".{word}", folder)  # what is left of `$(dirname "$0")/data.txt`
        for quoted in _QUOTED.findall(text):
            if is_file(path := folder / "".join(quoted)) and not _WORD.fullmatch("".join(quoted)):
                self._add_file(path)

    def _add_word(self, word: str, folder: Path) -> None:
        if not word or "\0" in word or (folder, word) in self._seen:
            return
        self._seen.add((folder, word))
        self.words.add(word)
        if "/" not in word and (program := find_program(word, self.env, self.cwd)):
            self.programs[word] = program
            self._add_file(program)
        if self._is_build:
            for compiler in _IMPLICIT_COMPILERS.get(Path(word).name, ()):
                self._add_word(compiler, folder)
            # make finds an object's source by itself, and some compilers list only the headers.
            for suffix in _COMPILED_SUFFIXES if word.endswith(".o") else ():
                self._add_word(word.lstrip("/").removesuffix(".o") + suffix, folder)
        for path in self._paths(re.sub(r"^-[ILCSBf]", "", word), folder):
            if is_file(path):
                self._add_file(path)
            elif os.path.isdir(path):  # noqa: PTH112
                self.folders[path] = None
            else:
                self._absent.append(path)

    def follow_build_files(self) -> None:
        """Adds the build files in every named folder, and the static libraries that `-l` may find there."""
        followed: set[Path] = set()
        while self.words & _BUILD_TOOLS and (folders := self.folders.keys() - followed):
            followed |= folders
            for path in sorted(folder / name for folder in folders for name in _BUILD_FILES):
                if is_file(path):
                    self._add_file(path)
        archives = [f"lib{word[2:]}.a" for word in self.words if word.startswith("-l")]
        self.files |= {path: None for folder in self.folders for name in archives if is_file(path := folder / name)}

    def _paths(self, word: str, folder: Path) -> Iterator[Path]:
        word = os.path.expanduser(word)  # noqa: PTH111 (pathlib's raises for an unknown user)
        if "*" in word and "." in word and not word.startswith("/"):
            names = list(islice(glob.iglob(word, root_dir=folder), _MOST_MATCHES + 1))  # noqa: PTH207
            yield from (folder / name for name in names if len(names) <= _MOST_MATCHES)
        elif word and not word.startswith(("/dev/", "/proc/", "/sys/")):
            yield Path(os.path.normpath(folder / word)) if ".." not in word else folder / word

    def _add_file(self, path: Path) -> None:
        if path in self.files:
            return
        self.files[path] = None
        text = "" if is_system(str(path)) else text_of(path)
        if text.startswith("#!"):
            self._add_text(text.partition("\n")[0], self.cwd)
        if path.name in _BUILD_FILES or path.suffix in _SCRIPT_SUFFIXES or _SHELL_LINE.match(text):
            if (real := os.path.realpath(path)) in self._followed:
                return  # Makefiles may name one another in a cycle
            self._followed.add(real)
            for folder in dict.fromkeys((self.cwd, path.parent)):
                self._add_text(self._without_outputs(_COMMENT.sub(" ", text)), folder)


def is_file(path: Path) -> bool:
    """Path.is_file raises for a word that is too long to be a name, and in a folder that may not be entered."""
    return os.path.isfile(path)  # noqa: PTH113


def find_program(word: str, env: Mapping[str, str], cwd: Path) -> Path | None:
    found = shutil.which(word, path=_search_path(env.get("PATH", os.defpath), cwd))
    return Path(found) if found else None


@cache
def _search_path(given: str, cwd: Path) -> str:
    return os.pathsep.join(str(cwd / folder) for folder in given.split(os.pathsep))


def text_of(path: Path) -> str:
    """The text of a file. Empty if it is binary or cannot be read."""
    try:
        with path.open("rb") as file:
            head = file.read(1024)
            return "" if b"\0" in head else (head + file.read(_LARGEST_TEXT)).decode(errors="replace")
    except OSError:
        return ""
