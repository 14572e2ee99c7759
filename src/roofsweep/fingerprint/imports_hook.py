"""Lists the modules and libraries that a Python process has loaded, when it ends.

A copy of this file is `sitecustomize.py` on PYTHONPATH. This is the user's own interpreter, so it stands alone.
"""

# Importing pathlib would slow every Python that starts.
# ruff: noqa: PTH109, PTH110, PTH118, PTH120, PTH123

import atexit
import os
import sys

_HERE = os.path.dirname(__file__)


def _write_list(started_in: str) -> None:
    try:
        modules = [module for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]
        # This does not wake a lazy module, as `getattr` would.
        files = [object.__getattribute__(module, "__dict__").get("__file__") for module in modules]
        if os.path.exists("/proc/self/maps"):
            with open("/proc/self/maps", errors="replace") as maps:
                files += {line[line.find("/") : -1] for line in maps if ".so" in line}
        fields = [started_in, "".join(sys.argv[:1]), os.path.dirname(os.__file__), *files]
        with open(os.path.join(_HERE, os.urandom(8).hex() + ".loaded"), "wb") as listing:
            listing.write(os.fsencode("\0".join(field for field in fields if isinstance(field, str))))
    except OSError:
        pass


if __name__ == "sitecustomize":
    atexit.register(_write_list, os.getcwd())
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    # The installation may have a sitecustomize of its own, which this one hides.
    _own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = _own
