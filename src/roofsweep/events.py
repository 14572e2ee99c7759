"""What happened when, as a tool recorded it on one clock. Kept in columns, because a trace can hold millions."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["kernel", "copy", "fill", "call", "range", "operator", "counter", "allocation"]
CopyDirection = Literal["host to device", "device to host", "device to device", "peer to peer", "host to host", "other"]

NO_LINK = -1
COLUMNS = ("track", "label", "start_ns", "duration_ns", "link", "amount")


class Track(NamedTuple):
    """Where events of one kind happened. `device` is None for the host.

    `process` and `device` are the tool's numbers for them. `lane` is `stream 7`, `queue 2`, `thread 4711` or the name
    of a counter.
    """

    kind: Kind
    process: str
    device: str | None
    lane: str


class Label(NamedTuple):
    """What many events share. `arguments` are those that a reader chose by name, never all that the file holds.

    Only a copy has a `direction`. It `is_pageable` if its host memory is known not to be pinned.
    """

    name: str
    arguments: tuple[tuple[str, int | float | str], ...] = ()
    direction: CopyDirection | None = None
    is_pageable: bool = False


class Event(NamedTuple):
    track: Track
    label: Label
    start_ns: int
    duration_ns: int
    link: int
    amount: float


@dataclass(eq=False)
class Events:
    """Position i of each column describes one event. They are in no order, and whatever was not timed is left out.

    `link` is a number that a call shares with what it started on a device, within its process. `amount` is the bytes of
    a copy or a fill, the value of a counter, or the bytes held after an allocation; it is NaN where there is none.
    `epoch_ns` is the Unix time at which `start_ns` is 0, if the tool tells.
    """

    epoch_ns: int | None = None
    tracks: list[Track] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    track: "array[int]" = field(default_factory=lambda: array("i"))
    label: "array[int]" = field(default_factory=lambda: array("i"))
    start_ns: "array[int]" = field(default_factory=lambda: array("q"))
    duration_ns: "array[int]" = field(default_factory=lambda: array("q"))
    link: "array[int]" = field(default_factory=lambda: array("q"))
    amount: "array[float]" = field(default_factory=lambda: array("d"))
    _numbers: dict[Track | Label, int] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.start_ns)

    def __getitem__(self, at: int) -> Event:
        track, label = self.tracks[self.track[at]], self.labels[self.label[at]]
        return Event(track, label, self.start_ns[at], self.duration_ns[at], self.link[at], self.amount[at])

    def __iter__(self) -> Iterator[Event]:
        return map(self.__getitem__, range(len(self)))

    def track_number(self, track: Track) -> int:
        if track not in self._numbers:
            self._numbers[track] = len(self.tracks)
            self.tracks.append(track)
        return self._numbers[track]

    def label_number(self, label: Label) -> int:
        if label not in self._numbers:
            self._numbers[label] = len(self.labels)
            self.labels.append(label)
        return self._numbers[label]

    def add(
        self, track: Track, label: Label, start_ns: int, duration_ns: int, link: int = NO_LINK, amount: float = math.nan
    ) -> int:
        """Returns the event's position. A reader of very many events extends the columns instead."""
        self.track.append(self.track_number(track))
        self.label.append(self.label_number(label))
        self.start_ns.append(start_ns)
        self.duration_ns.append(duration_ns)
        self.link.append(link)
        self.amount.append(amount)
        return len(self.start_ns) - 1
