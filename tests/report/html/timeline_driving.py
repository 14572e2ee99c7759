"""Works the Timeline view, and writes a trace whose every time the tests know."""

import json

from tests.report.html.driving import Report

MARKUP = '=<img src=x onerror=alert(1)>"&a#b%`c`'
PLANTED = "planted-s3cr3t"
GUTTER = 168
# Heights on the tracks of `write_trace`, in pixels: a heading, then the kernels, the copies, and so on.
KERNELS_Y, COPIES_Y = 32, 56
_PAINTED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
_PIXEL = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"


def write_trace(path, step_us, kernels):
    """Three steps, each of which runs `kernels` (a name and microseconds) 10 µs apart, and then a copy of 50 µs.

    The first kernel starts at 0 on the run's clock, 20 µs into its step and 15 µs after its call began.
    """
    events = []

    def add(category, name, start, length, **args):
        place = {"pid": 0, "tid": 7} if "stream" in args else {"pid": 40, "tid": 41}
        events.append({"ph": "X", "cat": category, "name": name, "ts": start, "dur": length, "args": args} | place)

    for step in range(3):
        begin = 1_000_000 + step * step_us
        add("user_annotation", "step", begin, step_us - 5)
        add("cpu_op", "aten::mm", begin + 2, 12)
        now = begin + 20
        for name, length in kernels:
            link = len(events)
            add("cuda_runtime", "cudaLaunchKernel", now - 15, 5, correlation=link)
            add("kernel", name, now, length, device=0, stream=7, correlation=link, grid=[8, 1, 1], token=PLANTED)
            now += length + 10
        add("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", now, 50, device=0, stream=7, bytes=1_000_000)
        add("user_annotation", MARKUP, now + 50, begin + step_us - now - 60)
        events.append({"ph": "C", "name": "power", "pid": 40, "ts": begin, "args": {"value": 100 + step}})
    path.write_text(json.dumps({"traceEvents": events, "environment": {"TOKEN": PLANTED}}))
    return path


class TimelineReport(Report):
    def __init__(self, browser, study):
        super().__init__(browser, study, fragment="#view=timeline")

    def settle(self):
        super().settle()
        self.page.evaluate(_PAINTED)

    def span(self, name="zoom"):
        return tuple(map(int, self.chosen[name].split("_")))

    def canvas(self, name):
        return self.page.get_by_role("img", name=name, exact=True)

    def place(self, name, share, y):
        """On the page: `share` of the way across a canvas's times."""
        self.canvas(name).scroll_into_view_if_needed()
        box = self.canvas(name).bounding_box()
        return box["x"] + GUTTER + share * (box["width"] - GUTTER), box["y"] + y

    def share(self, ns):
        first, last = self.span()
        return (ns - first) / (last - first)

    def pixel(self, name, ns, y):
        width = self.canvas(name).bounding_box()["width"]
        return self.canvas(name).evaluate(_PIXEL, [GUTTER + self.share(ns) * (width - GUTTER), y])

    def height_of(self, name, label):
        """How far down a canvas the tooltip first names this event, half way across."""
        x, top = self.place(name, 0.5, 0)
        for y in range(KERNELS_Y, 400, 12):
            self.page.mouse.move(x, top + y)
            if self.page.get_by_role("tooltip").locator("b").all_text_contents() == [label]:
                return y
        raise AssertionError(f"no tooltip names {label}")

    def click_at(self, name, share, y, **options):
        self.page.mouse.click(*self.place(name, share, y), **options)
        self.settle()

    def drag(self, name, start, end, y=10):
        self.page.mouse.move(*self.place(name, start, y))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(name, end, y), steps=2)
        self.page.mouse.up()
        self.settle()

    def wheel(self, name, share, across, down):
        """The URL follows once the wheel rests."""
        before = self.page.url
        self.page.mouse.move(*self.place(name, share, 10))
        self.page.mouse.wheel(across, down)
        self.page.wait_for_function("(before) => location.href !== before", arg=before)

    def box(self, path):
        return self.page.get_by_role("checkbox", name=path, exact=True)

    def in_sight(self, variant):
        """How many events the histogram counts."""
        return int(self.canvas(f"Density of {variant}").get_attribute("title").split()[0].replace(",", ""))

    @property
    def hits(self):
        return self.page.get_by_role("status", name="Hits").text_content()

    @property
    def details(self):
        names, values = (self.card("Event").locator(tag).all_text_contents() for tag in ("dt", "dd"))
        return dict(zip(names, values, strict=True))
