"""Sweep GPU kernel variants under a profiler: which is fastest, is the difference real, and why.

The names in `__all__` are the public Python API. Every module below this one is private.
"""

from roofsweep.api import Gate, Study, import_profiles, open_study, run
from roofsweep.errors import RoofsweepError
from roofsweep.version import SNAKEFILE, __version__

__all__ = ["SNAKEFILE", "Gate", "RoofsweepError", "Study", "__version__", "import_profiles", "open_study", "run"]
