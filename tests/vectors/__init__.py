"""Cases that the Python and the page's JavaScript must both pass.

formats.json has, for each function, rows of its arguments and then its text. filters.json has `columns` of values, and
rows of a column and a filter: in `kept` with the positions that pass, and in `refused` with the message.
differences.json has rows of two values and which way is better; then the difference, the percent, the change, and
whether a threshold of 25% leaves it shown. cells.json has rows of a text and what a CSV file holds for it.
"""

import json
from pathlib import Path

FORMATS = json.loads(Path(__file__).with_name("formats.json").read_text(encoding="utf-8"))
CELLS = json.loads(Path(__file__).with_name("cells.json").read_text(encoding="utf-8"))
FILTERS = json.loads(Path(__file__).with_name("filters.json").read_text(encoding="utf-8"))
DIFFERENCES = json.loads(Path(__file__).with_name("differences.json").read_text(encoding="utf-8"))
