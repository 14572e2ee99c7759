"""What a failure's log says, for the report, which is read far from the study's folder."""

import re
from pathlib import Path

from roofsweep.files import read_ends
from roofsweep.runner.spec import COMMAND_MARK, CONTINUED_MARK, VERDICT_MARK
from roofsweep.store.variants import Failure

_MOST_LINES = 12
_LONGEST_LINE = 300
_LONGEST_COMMAND = 2000
# Compilers and Python quote the source beside an error, and a study holds no source text.
_QUOTED_SOURCE = re.compile(
    r"""^\ *\d*\ \|.*\n                          # gcc, clang
      | ^(?:.*\n)?[\ \t]*[~^]*\^[~^\ ]*\n         # nvcc and others: a line, and a caret below it
      | (?<=\n)(?P<frame>\ +File\ ".*\n)(?:\ {4}.*\n)+  # Python""",
    re.MULTILINE | re.VERBOSE,
)
COLOUR_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def with_excerpt(failure: Failure, study: Path) -> Failure:
    """Adds the last command in its log, and the last lines that this printed."""
    try:
        text = read_ends(study / str(failure.log))
    except OSError:
        return failure
    _, mark, last = f"\n{text}".rpartition(f"\n{COMMAND_MARK}")
    command, printed = re.split(f"\n(?!{CONTINUED_MARK})", f"{last}\n", maxsplit=1) if mark else ("", last)
    command = command.replace(f"\n{CONTINUED_MARK}", "\n")
    printed = COLOUR_CODES.sub("", printed.partition(f"\n{VERDICT_MARK}")[0])
    # A progress bar draws over its line.
    printed = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in printed.split("\n"))
    lines = _QUOTED_SOURCE.sub(lambda found: found["frame"] or "", f"\n{printed}\n").splitlines()
    kept = [line[:_LONGEST_LINE] for line in lines if line.strip()][-_MOST_LINES:]
    return failure._replace(command=command[:_LONGEST_COMMAND] or None, last_lines="\n".join(kept) or None)
