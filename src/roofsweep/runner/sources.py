"""Making sure that the files behind a task's identity are as they were when it was planned."""

from pathlib import Path

from roofsweep.errors import PlanOutdatedError, RunError
from roofsweep.files import file_digest
from roofsweep.fingerprint.digests import signature
from roofsweep.fingerprint.outputs import Outputs
from roofsweep.fingerprint.taking import Observer
from roofsweep.runner.spec import Site


class Sources:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._verified: set[tuple[str, str, str | None]] = set()

    def of(self, site: Site) -> dict[str, str]:
        """Their hashes, by the names that fingerprints give them."""
        listed = self._observer.parts.get(site.sources) if site.sources else None
        if site.sources and not listed:
            raise RunError(f"{self._observer.parts.file(site.sources)} was removed while the study ran. Run again.")
        programs = {self._observer.places.name(path): own for path, own in site.files.items()}
        return {**(listed.facts if listed else {}), **programs}

    def changed(self, site: Site) -> list[Path]:
        found = []
        for name, expected in self.of(site).items():
            path = self._observer.places.path(name)
            seen = (name, expected, signature(path))
            if seen in self._verified or (seen[2] and file_digest(path) == expected):
                self._verified.add(seen)
            else:
                found.append(path)
        return found

    def verify(self, site: Site) -> None:
        if changed := self.changed(site):
            outputs = Outputs(self._observer.places)
            if edited := next((path for path in changed if path not in outputs), None):
                cure = "Run again. If a build writes it, delete it first."
                raise RunError(f"{edited} changed after the study was planned, so nothing was stored. {cure}")
            raise PlanOutdatedError(f"{changed[0]} was treated as a source, but a build makes it. Run again.")
