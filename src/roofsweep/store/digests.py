"""A digest of what a study holds of one variant, which stays the same wherever in the file a merge puts it."""

import hashlib
import marshal

from roofsweep.store.read import Study

_MEASURED = "FROM _runs r CROSS JOIN _measurements m ON m.id BETWEEN r.first_measurement AND r.last_measurement"
# A run's digest and the code that read it stand for its launches and metrics, which are too many to read each time.
_QUERIES = (
    "SELECT profile, id = (SELECT shown_run FROM _variants WHERE id = ?1) FROM _runs WHERE variant = ?1",
    f"SELECT k.name, k.label, m.launches, m.total_ns, rates, signals, rest {_MEASURED}"
    " LEFT JOIN _kernels k ON k.id = m.kernel LEFT JOIN _details d ON d.measurement = m.id WHERE r.variant = ?1",
    f"SELECT file, line, text {_MEASURED} CROSS JOIN _source_text s ON s.measurement = m.id WHERE r.variant = ?1",
    "SELECT kernel, launches, total_ns, min_ns, max_ns, mean_ns, median_ns, unlimited_ns FROM _summaries"
    " WHERE variant = ?1",
    "SELECT kernel, launches, total_ns FROM _shown WHERE variant = ?1",
    "SELECT kernel, quantity, per_s, basis, note, peak_per_s, peak_basis, peak_note FROM _rates WHERE variant = ?1",
    "SELECT quantity, per_s, basis, note FROM _roofs WHERE variant = ?1",
)
# Later versions mark objects that are shared, so that equal rows could give unequal bytes.
_MARSHAL_VERSION = 2


def variant_digest(study: Study, variant: str) -> str:
    """Covers what was declared, the runs, the kernels' labels, and what the merge worked out from those."""
    runs = [
        tuple(run._replace(id=None, first_measurement=None, last_measurement=None, source=None))
        for run in study.runs(variant)
    ]
    rows = [study.rows_of(variant, query) for query in _QUERIES]
    return hashlib.sha256(marshal.dumps([repr(study.variant(variant)), runs, rows], _MARSHAL_VERSION)).hexdigest()
