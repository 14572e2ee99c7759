-- The tables of study.db. They are private: views.sql is the public face.
-- A shard, which holds runs as they were read, has the first part alone filled.

-- Part 1: what was measured. A merge copies it run by run.

CREATE TABLE _runs (
    id INTEGER PRIMARY KEY,
    variant INTEGER,
    name TEXT NOT NULL,
    mode TEXT NOT NULL,
    repeat INTEGER,
    alongside TEXT,            -- taken again beside this variant, the other side of a gated pair
    status TEXT NOT NULL,      -- ok, failed, not run
    reason TEXT,
    log TEXT,
    digest TEXT,               -- equal for the same measurement, wherever it was found
    report TEXT,
    workload TEXT,             -- the vendor's name for it, in a file that holds several
    profiler TEXT,
    device TEXT,
    tool_version TEXT,
    host TEXT,
    started TEXT,
    command TEXT,
    conditions TEXT,           -- JSON
    resolution_ns REAL,
    ranks INTEGER,
    total_ns REAL,             -- of the slowest rank
    catalog INTEGER,
    first_measurement INTEGER, -- a run's measurements have consecutive ids; the first stands for all kernels together
    last_measurement INTEGER,
    metrics TEXT,              -- JSON: its wall time and the numbers that it printed, by name
    "commit" TEXT,             -- the full hash of the code that was measured
    dirty INTEGER,             -- whether the tree differed from it
    tally TEXT,                -- JSON: the Tally record, which a ranking reads of every run
    span_ns INTEGER,           -- the longest of its ranks'
    profile TEXT               -- JSON: the other fields of the slowest rank's Profile
);
CREATE INDEX _runs_by_variant ON _runs (variant);

-- The id is a hash of the name, so that a merge need not renumber.
CREATE TABLE _kernels (id INTEGER PRIMARY KEY, name TEXT NOT NULL, label TEXT);

-- A catalog is the list of metrics that a run has. Its id is a hash too: runs with the same metrics share it.
CREATE TABLE _definitions (
    catalog INTEGER,
    position INTEGER,
    section TEXT,
    name TEXT,
    unit TEXT,
    description TEXT,
    subsection TEXT,
    id TEXT,
    better TEXT,
    PRIMARY KEY (catalog, position)
) WITHOUT ROWID;

-- One kernel in one rank of one run.
CREATE TABLE _measurements (
    id INTEGER PRIMARY KEY,
    kernel INTEGER,
    rank INTEGER,
    slowest INTEGER,           -- whether this is the rank in which the kernel took longest
    launches INTEGER,
    total_ns REAL,
    min_ns REAL,
    p10_ns REAL,
    median_ns REAL,
    p90_ns REAL,
    max_ns REAL,
    shapes INTEGER,
    grid TEXT,                 -- the commonest shape
    block TEXT,
    source_location TEXT,
    operator TEXT
);

-- The rest of the Kernel record, as JSON.
CREATE TABLE _details (measurement INTEGER PRIMARY KEY, rates TEXT, signals TEXT, rest TEXT);

CREATE TABLE _launches (
    measurement INTEGER,
    position INTEGER,
    duration_ns REAL,
    grid TEXT,
    block TEXT,
    launches INTEGER,
    PRIMARY KEY (measurement, position)
) WITHOUT ROWID;

CREATE TABLE _speed_of_light (
    measurement INTEGER,
    position INTEGER,
    value REAL,
    peak REAL,
    pct_of_peak REAL,
    PRIMARY KEY (measurement, position)
) WITHOUT ROWID;

-- The HotSpots record, as JSON, without its text.
CREATE TABLE _hotspots (measurement INTEGER PRIMARY KEY, has_lines INTEGER, record TEXT);

-- The only table with source text. A merge leaves it empty unless the study asks for that.
CREATE TABLE _source_text (
    measurement INTEGER,
    file TEXT,
    line INTEGER,
    text TEXT,
    PRIMARY KEY (measurement, file, line)
) WITHOUT ROWID;

-- The Activity record of each rank, under its run's first measurement. The last four columns are JSON.
CREATE TABLE _activity (
    measurement INTEGER,
    rank INTEGER,
    device TEXT,
    is_gpu INTEGER,
    launches INTEGER,
    span_ns INTEGER,
    busy_ns INTEGER,
    compute_ns INTEGER,
    overlap_ns INTEGER,
    idle_ns INTEGER,
    copy_ns INTEGER,
    idle TEXT,
    copies TEXT,
    gaps TEXT,
    places TEXT,
    PRIMARY KEY (measurement, rank)
) WITHOUT ROWID;

-- Packed Timeline records, under their run's first measurement. A shard has every run's, and a study only a few runs'.
CREATE TABLE _timelines (measurement INTEGER, position INTEGER, head BLOB, columns BLOB);
CREATE INDEX _timelines_by_run ON _timelines (measurement);

-- Nearly all of a large study. One integer key, measurement * 2^20 + position, lets a merge append twice as fast as two.
CREATE TABLE _values (
    key INTEGER PRIMARY KEY,
    value,
    min REAL,
    max REAL,
    median REAL,
    extra TEXT                 -- JSON
);

-- Part 2: what the sweep file or the import declared.

CREATE TABLE _study (settings TEXT NOT NULL, written_by TEXT NOT NULL);

CREATE TABLE _variants (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    workload TEXT NOT NULL,
    profiler TEXT,
    stage TEXT,                -- where it failed; NULL if it did not
    reason TEXT,
    log TEXT,
    declared TEXT NOT NULL,    -- JSON: the Declared record
    -- The merge works these out:
    device TEXT,
    shown_run INTEGER,         -- the run behind its metrics
    warnings TEXT,             -- JSON
    -- Of a failure, from its log:
    command TEXT,
    last_lines TEXT
);

CREATE TABLE _params (
    variant INTEGER,
    position INTEGER,
    name TEXT,
    value,
    written TEXT,
    PRIMARY KEY (variant, position)
) WITHOUT ROWID;

-- Part 3: what every merge works out anew from parts 1 and 2.

CREATE TABLE _pairs (baseline INTEGER, target INTEGER PRIMARY KEY, note TEXT);

CREATE TABLE _summaries (
    variant INTEGER,
    kernel INTEGER,
    launches NUMERIC,
    total_ns REAL,
    min_ns REAL,
    max_ns REAL,
    mean_ns REAL,
    median_ns REAL,
    unlimited_ns REAL,         -- what total_ns would be without `count` or `last`, where one is set and that is known
    PRIMARY KEY (variant, kernel)
) WITHOUT ROWID;

-- The measurement behind a kernel's rates and metrics, and the durations that the rates are over.
CREATE TABLE _shown (
    variant INTEGER,
    kernel INTEGER,
    measurement INTEGER,
    catalog INTEGER,
    launches NUMERIC,
    total_ns REAL,
    PRIMARY KEY (variant, kernel)
) WITHOUT ROWID;

-- Rates with declared work and roofs applied.
CREATE TABLE _rates (
    variant INTEGER,
    kernel INTEGER,
    quantity TEXT,
    per_s REAL,
    basis TEXT,
    note TEXT,
    peak_per_s REAL,
    peak_basis TEXT,
    peak_note TEXT,
    PRIMARY KEY (variant, kernel, quantity)
) WITHOUT ROWID;
CREATE INDEX _rates_above_roof ON _rates (variant) WHERE per_s > peak_per_s;

CREATE TABLE _roofs (
    variant INTEGER,
    quantity TEXT,
    per_s REAL,
    basis TEXT,
    note TEXT,
    PRIMARY KEY (variant, quantity)
) WITHOUT ROWID;

CREATE TABLE _bounds (
    variant INTEGER,
    kernel INTEGER,
    bound TEXT,
    speedup_left REAL,
    kind TEXT,
    busy_pct REAL,
    roof TEXT,
    pct_of_roof REAL,
    PRIMARY KEY (variant, kernel)
) WITHOUT ROWID;

CREATE TABLE _advice (
    variant INTEGER,
    kernel INTEGER,
    position INTEGER,
    rule TEXT,                 -- NULL for the profiler's own findings
    title TEXT,
    gain_pct REAL,
    source TEXT,
    PRIMARY KEY (variant, kernel, position)
) WITHOUT ROWID;
