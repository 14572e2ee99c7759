"""Parameters from the names of imported files: `mm_{impl}_{n}` reads mm_tiled_1024.ncu-rep."""

import re
from collections.abc import Iterator
from dataclasses import replace

from roofsweep.errors import ReportError, StudyError
from roofsweep.store.fill.loading import Loaded
from roofsweep.store.fill.naming import stem
from roofsweep.store.fill.run_folders import UNNAMED_WORKLOAD
from roofsweep.store.variants import VariantRuns
from roofsweep.study.matrix import Value, unquoted_value

_EXAMPLE = "Write it like 'mm_{impl}_{n}', with * for a part that only tells repeats apart."


class NamePattern:
    """It fits the end of a path, with or without the file's ending."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._pieces = re.split(r"(\{\w+\}|\*)", text)
        self.names = [piece[1:-1] for piece in self._pieces[1::2] if piece != "*"]
        if not self.names or re.search("[{}]", "".join(self._pieces[::2])):
            raise StudyError(f"--params '{text}' names no parameter, or has a stray brace. {_EXAMPLE}")
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise StudyError(f"--params '{text}' names '{twice[0]}' twice. Put * for one of them.")

    def variants(self, prefix: str | None, loaded: Loaded) -> Iterator[VariantRuns]:
        values = self._values(loaded)
        for variant, runs in loaded.entries:
            workload = ",".join(filter(None, (prefix, variant.name)))
            written = {name: value.written for name, value in values.items()}
            name = ",".join(filter(None, (workload, *(f"{key}={text}" for key, text in written.items()))))
            params = {key: value.value for key, value in values.items()}
            named = replace(variant, name=name, workload=workload or UNNAMED_WORKLOAD, params=params, written=written)
            yield VariantRuns(named, runs)

    def _values(self, loaded: Loaded) -> dict[str, Value]:
        """Of several ways to read a name, the one that finds the most numbers is meant."""
        path = loaded.source.shown.absolute()
        if loaded.settings:
            raise ReportError(loaded.source.shown, "a study has its own parameters. Import it without --params.")
        paths = (str(path.with_name(stem(loaded.source))), str(path))
        found = [match for any_text in ("[^/]+?", "[^/]+") if (match := self._match(any_text, paths))]
        if not found:
            cure = "Fix the pattern, or import this file separately."
            raise ReportError(loaded.source.shown, f"its name does not fit --params '{self._text}'. {cure}")
        first, second = ([unquoted_value(text) for text in match.groups()] for match in found)
        numbers = [sum(not isinstance(one.value, str) for one in reading) for reading in (first, second)]
        if first != second and numbers[0] == numbers[1]:
            both = " or ".join(",".join(one.written for one in reading) for reading in (first, second))
            problem = f"--params '{self._text}' can read its name as {both}. Rename it, or spell out more of the name."
            raise ReportError(loaded.source.shown, problem)
        return dict(zip(self.names, first if numbers[0] > numbers[1] else second, strict=True))

    def _match(self, any_text: str, paths: tuple[str, str]) -> re.Match[str] | None:
        parts = [
            re.escape(piece) if at % 2 == 0 else any_text.replace("+", "*") if piece == "*" else f"({any_text})"
            for at, piece in enumerate(self._pieces)
        ]
        pattern = re.compile(f"(?:^|/){''.join(parts)}$")
        return pattern.search(paths[0]) or pattern.search(paths[1])
