"""Looks at the events of a profile."""


def of_kind(profile, kind):
    return sorted((event for event in profile.events if event.track.kind == kind), key=lambda event: event.start_ns)


def counted(profile):
    """The events of the launches that count, after checking that each is its launch's."""
    found = []
    for kernel in profile.kernels:
        own = [profile.events[at] for at in kernel.event_positions]
        assert [(event.label.name, event.duration_ns) for event in own] == [
            (kernel.name, launch.duration_ns) for launch in kernel.launches
        ]
        found += own
    return sorted(found, key=lambda event: event.start_ns)


def busy_and_span(profile):
    events, busy, until = counted(profile), 0, 0
    for event in events:
        end = event.start_ns + event.duration_ns
        busy, until = busy + max(end - max(event.start_ns, until), 0), max(until, end)
    return busy, until - events[0].start_ns
