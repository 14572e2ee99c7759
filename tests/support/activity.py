"""Timing runs with timestamps, written by hand. Times are microseconds."""

from roofsweep.events import NO_LINK, Events, Label, Track
from roofsweep.model import Kernel, Launch, Profile

US = 1000


class Scene:
    def __init__(self, epoch_ns=None):
        self.events = Events(epoch_ns)
        self._kernels = {}

    def kernel(self, start, length, name="k", called=None, call_length=5, stream=7, device="0", counts=True):
        """`called` is when its launch call began, if one was recorded."""
        link = NO_LINK if called is None else self.call("cudaLaunchKernel", called, call_length, len(self.events))
        track = Track("kernel", "1", device, f"stream {stream}")
        position = self.events.add(track, Label(name), start * US, length * US, link)
        if counts:
            self._kernels.setdefault(device, {}).setdefault(name, []).append(position)
        return self

    def call(self, name, start, length, link=NO_LINK, thread=1):
        self.events.add(Track("call", "1", None, f"thread {thread}"), Label(name), start * US, length * US, link)
        return link

    def copy(self, start, length, size, direction="host to device", is_pageable=False, link=NO_LINK):
        label = Label("copy", (), direction, is_pageable)
        self.events.add(Track("copy", "1", "0", "stream 7"), label, start * US, length * US, link, size)

    def range(self, name, start, length, thread=1):
        self.events.add(Track("range", "1", None, f"thread {thread}"), Label(name), start * US, length * US)

    def profiles(self, first_rank=0, **fields):
        return [
            Profile(
                "nsys",
                [
                    Kernel(name, [Launch(float(self.events.duration_ns[at])) for at in own], event_positions=own)
                    for name, own in kernels.items()
                ],
                "timing",
                **{"device": "Test GPU", "vendor": "NVIDIA", "rank": rank, "events": self.events} | fields,
            )
            for rank, kernels in enumerate(self._kernels.values(), first_rank)
        ]


def stepping(kernel_us, pause_us, steps=4, place="load"):
    """A host that works in a range for `pause_us`, and then launches a kernel that starts 10 µs later."""
    scene, now = Scene(), 0
    for _ in range(steps):
        scene.range(place, now, pause_us)
        scene.kernel(now + pause_us + 10, kernel_us, called=now + pause_us)
        now += pause_us + 10 + kernel_us
    return scene
