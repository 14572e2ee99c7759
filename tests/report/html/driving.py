"""Works report.html as a reader would."""

import csv
import io
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

from roofsweep.artifacts import page

VIEWS = ("study", "summary", "roofline", "kernel", "table", "comparison", "workload")

# To set the fragment would not redraw a view that is shown already.
_GO = "fragment => { history.pushState(null, '', fragment); dispatchEvent(new PopStateEvent('popstate')) }"
_CELLS = """table => {
  const titles = [...table.querySelectorAll("thead th")].map((th) => th.querySelector(".sort, .unseen").textContent);
  return [...table.querySelectorAll("tbody tr:not(.group)")].map(
    (row) => Object.fromEntries([...row.cells].map((cell, at) => [titles[at], cell.textContent])));
}"""


class Report:
    """`faults` collects console errors, exceptions, dialogs, and requests for anything but the file itself."""

    def __init__(self, browser, study, beside=None, fragment=""):
        """`beside` is a report that is open in another tab of the same window."""
        self.study = study
        self.path = study.path.with_name("report.html")
        self.path.write_text(page(study), encoding="utf-8")
        self.faults = []
        size = {"width": 1440, "height": 900}
        self.page = (beside.page.context if beside else browser.new_context(viewport=size, offline=True)).new_page()
        self.page.set_default_timeout(20_000)
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        self.page.on("request", self._check_request)
        self.page.goto(self.path.as_uri() + fragment)
        self.settle()

    def _check_request(self, request):
        if not request.url.startswith((self.path.as_uri(), "data:", "blob:")):
            self.faults.append(f"requested {request.url}")

    @contextmanager
    def lent(self):
        """One page serves many tests, since Plotly takes a second to load."""
        self.call("preferences.js", "applyPreset")
        yield self
        faults, self.faults = self.faults, []
        assert not faults

    def settle(self):
        self.page.wait_for_selector("main[aria-busy=false]")

    def call(self, module, function, *arguments):
        return self.page.evaluate(
            "async ([module, name, values]) => (await import(module))[name](...values)",
            [module, function, list(arguments)],
        )

    def go(self, view, **choices):
        fragment = urlencode({"view": view, **choices}, doseq=True)
        self.page.evaluate(_GO, f"#{fragment}")
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    @property
    def chosen(self):
        fragment = urlsplit(self.page.evaluate("location.href")).fragment
        return {name: own[0] if len(own) == 1 else own for name, own in parse_qs(fragment).items()}

    @property
    def text(self):
        return self.page.locator("main").text_content()

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def rows(self, title):
        return self.card(title).locator("table").evaluate(_CELLS)

    def notices(self, name):
        """The lines of the list of Warnings, Failures or the Gate. What was in backticks is without them."""
        return self.page.get_by_role("list", name=name, exact=True).get_by_role("listitem").all_text_contents()

    @property
    def headline(self):
        return self.card("Answer").locator("h2").text_content()

    def column(self, title, heading):
        return [row[heading] for row in self.rows(title)]

    def value(self, name):
        return self.page.get_by_role("combobox", name=name, exact=True).input_value()

    @property
    def kernels(self):
        """The kernel table's labels, less the mark of advice."""
        return [name.removeprefix("!") for name in self.column("Kernels", "Kernel")]

    def back(self):
        self.page.go_back()
        self.settle()

    def click(self, locator):
        locator.click()
        self.settle()

    def press(self, name, within=None):
        self.click((self.card(within) if within else self.page).get_by_role("button", name=name, exact=True))

    def tick(self, name):
        self.click(self.page.get_by_role("checkbox", name=name))

    def open_menu(self, name):
        self.page.locator("summary").get_by_text(name, exact=True).click()

    def select(self, name, value):
        self.page.get_by_role("combobox", name=name, exact=True).select_option(value)
        self.settle()

    def type(self, name, text):
        self.page.get_by_role("textbox", name=name, exact=True).fill(text)
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def _saved(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        return started.value

    def download(self, name):
        return self._saved(name).path()

    def named_csv(self, title):
        """The file's name, and its rows."""
        saved = self._saved(f"Download {title} as CSV")
        return saved.suggested_filename, list(csv.DictReader(io.StringIO(saved.path().read_text(encoding="utf-8"))))

    def csv(self, title):
        return self.named_csv(title)[1]

    def chart(self, name):
        return self.page.locator(f'[data-chart="{name}"] > div')

    def traces(self, name):
        return self.chart(name).evaluate("plot => plot.data")

    def layout(self, name):
        return self.chart(name).evaluate("plot => plot.layout")

    def points(self, name):
        """By variant, kernel's label and level: the intensity and the performance."""
        return {
            (*who, trace["uid"].rpartition("-")[2]): (x, y)
            for trace in self.traces(name)
            if "uid" in trace
            for who, x, y in zip(trace["customdata"], trace["x"], trace["y"], strict=True)
        }

    def roofs(self, name):
        return [trace["name"] for trace in self.traces(name) if trace["mode"] == "lines" and trace["visible"] is True]

    def point_at(self, shape, across=0.5):
        """Plotly lays a pane over its shapes, so the mouse goes by position."""
        shape.evaluate("shape => shape.scrollIntoView({block: 'center'})")
        box = shape.bounding_box()
        self.page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
        return self.page.locator(".hovertext").text_content()

    def click_shape(self, shape):
        self.point_at(shape)
        self.page.mouse.down()
        self.page.mouse.up()
        self.settle()
