"""What a figure depends on besides its view and our own code."""

import matplotlib as mpl

from roofsweep.figures.fonts import installed
from roofsweep.files import digest


def matplotlib_setup() -> str:
    """A digest of matplotlib's version, the user's settings for it, and the installed fonts."""
    # Reading `backend` would start a window system, and files are saved without one.
    settings = {name: repr(mpl.rcParams[name]) for name in mpl.rcParams if name != "backend"}
    return digest([mpl.__version__, settings, installed()])
