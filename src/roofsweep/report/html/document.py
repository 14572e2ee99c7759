"""Puts the data, the page's modules and Plotly into one HTML document."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment

from roofsweep.errors import RoofsweepError
from roofsweep.views.page.index import Index
from roofsweep.views.page.packing import named, packed

_ASSETS = Path(__file__).with_name("assets")
_RELATIVE_IMPORT = re.compile(r'(from |import\()"\.[./\w]*/(\w+\.js)"')
_FACTORY = re.compile(r"(?<=self : this, )\(\) => \{\n.*\n\}(?=\)\);\s*$)", re.DOTALL)
_START = 'import "main.js";'


def render(index: Index, parts: Mapping[str, str]) -> str:
    """`parts` are packed already, and the page unpacks each when it first needs it.

    A study without timestamps gets none of the Timeline view's script and styles.
    """
    files = [path for path in sorted(_ASSETS.rglob("*.*")) if "timelines" in parts or path.parent.name != "timeline"]
    scripts = {"imports": json.dumps({"imports": _modules(files)}), "start": _START}
    return (
        Environment(autoescape=True, trim_blocks=True)
        .from_string((_ASSETS / "page.html").read_text(encoding="utf-8"))
        .render(
            study=index,
            parts={"index": packed(named(index)), **parts},
            style="".join(path.read_text(encoding="utf-8") for path in files if path.suffix == ".css"),
            plotly=_plotly(),
            allowed=" ".join(map(_hash_source, scripts.values())),
            **scripts,
        )
    )


def _modules(files: list[Path]) -> dict[str, str]:
    """An import map of data URLs. Nothing is relative to such a URL, so modules go by their file names."""
    modules = {}
    for path in (path for path in files if path.suffix == ".js"):
        source = _RELATIVE_IMPORT.sub(r'\1"\2"', path.read_text(encoding="utf-8")) + f"//# sourceURL={path.name}"
        modules[path.name] = f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(source.encode()).decode()}"
    return modules


def _plotly() -> str:
    spec = find_spec("plotly")
    path = Path(spec.origin).with_name("package_data") / "plotly.min.js" if spec and spec.origin else None
    if not path or not path.is_file():
        raise RoofsweepError("report.html takes plotly.min.js from the plotly package. Run: pip install plotly")
    # In parentheses, V8 compiles the function that holds all of Plotly at once. Otherwise it parses it twice.
    source = _FACTORY.sub(r"(\g<0>)", path.read_text(encoding="utf-8"), count=1)
    # Either would end or prolong the script element; in a string or a pattern the escape means the same.
    return re.sub(r"<(?=/[sS][cC][rR][iI][pP][tT]|!--)", r"\\x3c", source)


def _hash_source(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
