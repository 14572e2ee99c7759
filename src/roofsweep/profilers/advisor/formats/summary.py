"""What an export says of the machine and of the whole program. Both forms list it alike, under different keys."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from roofsweep.model import Metric, MetricDefinition, Profile
from roofsweep.profilers.advisor.formats.payload import Json, number, plain


def by_title(entries: Any) -> Json:
    """The values of a list or mapping of `title` (or `caption`) and `value`, without the missing ones."""
    listed = entries.values() if isinstance(entries, dict) else entries or []
    pairs = ((entry.get("title") or entry.get("caption"), entry.get("value")) for entry in listed)
    return {title: value for title, value in pairs if title and isinstance(value, int | float | str) and value != ""}


def describe(profile: Profile, gpu: Any, host: Any, collections: Any) -> None:
    profile.system = {f"GPU {title}": value for title, value in by_title(gpu).items()} | by_title(host)
    name = profile.system.get("GPU Name" if gpu else "CPU Name")
    profile.device = str(name) if name else None
    profile.host = str(profile.system.pop("Computer Name", "")) or None
    survey = {title.lower(): value for title, value in by_title((collections or {}).get("0")).items()}
    with suppress(KeyError, TypeError, ValueError):
        profile.started = datetime.strptime(survey["collection started"], "%d %B %Y, %H:%M:%S").isoformat()


def program_metrics(*lists: Iterable[Json] | None) -> list[Metric]:
    metrics = {}
    for entry in (entry for entries in lists for entry in entries or []):
        if (value := number(entry.get("value"))) is not None and (title := entry.get("title")):
            unit = unit_shown(entry.get("formattedValue"))
            definition = MetricDefinition("Program", title, unit, description(entry.get("tooltip")), id=entry.get("id"))
            metrics[title] = Metric(definition, 100 * value if unit == "%" else value)
    return list(metrics.values())


def unit_shown(text: Any) -> str | None:
    """The unit of a raw value, from the text shown for it. Percentages are raw fractions."""
    shown = str(text).strip()
    return next((unit for unit in ("%", "s", "B") if shown.endswith(unit) and shown[:1] in "0123456789<"), None)


def description(text: Any) -> str | None:
    """Advisor leaves some descriptions as the key that it failed to look up, `%Name`."""
    words = plain(text)
    return words if words and not words.startswith("%") else None
