-- history.db. The tables are private, and rows are only ever added. A view may gain columns, and never loses one.
-- docs/history.md describes the views.

CREATE TABLE _nights (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,  -- equal for the same runs, in whichever history
    date TEXT NOT NULL,        -- UTC
    study TEXT NOT NULL,
    threshold REAL NOT NULL,
    gate TEXT,                 -- NULL without one, else what it makes of a doubt: pass or fail
    written_by TEXT NOT NULL
);

CREATE TABLE _setups (
    id INTEGER PRIMARY KEY,
    revision TEXT,
    dirty INTEGER,
    host TEXT,
    driver TEXT,
    profiler TEXT,
    tool_version TEXT,
    mode TEXT,
    conditions TEXT            -- JSON
);

CREATE TABLE _series (
    id INTEGER PRIMARY KEY,
    variant TEXT NOT NULL,
    kernel TEXT,               -- NULL for the variant as a whole
    device TEXT,
    objective TEXT NOT NULL,
    better TEXT NOT NULL,
    label TEXT
);

-- Nearly all of the file. With the night first in the key, a new one goes on the end and leaves the pages full.
CREATE TABLE _points (
    night INTEGER,
    series INTEGER,
    setup INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    value REAL NOT NULL,       -- the geometric mean of the samples
    spread REAL NOT NULL,      -- the standard deviation of their logarithms, and no less than the timer's step
    launches NUMERIC,
    samples TEXT NOT NULL,     -- JSON
    signals TEXT,              -- JSON: a list, by the ids of _signals
    PRIMARY KEY (night, series)
) WITHOUT ROWID;

CREATE TABLE _signals (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

CREATE TABLE _gaps (night INTEGER, variant TEXT, stage TEXT NOT NULL, PRIMARY KEY (night, variant)) WITHOUT ROWID;

CREATE TABLE _accepted (
    night INTEGER,
    variant TEXT,
    date TEXT NOT NULL,
    note TEXT,
    PRIMARY KEY (night, variant)
) WITHOUT ROWID;

CREATE VIEW nights AS
SELECT key AS night, date, study, threshold, gate IS NOT NULL AS gated, written_by FROM _nights ORDER BY date, id;

CREATE VIEW points AS
SELECT n.key AS night, n.date, s.variant, s.kernel, s.label, s.device, s.objective, s.better, p.value, p.spread, p.runs,
       p.launches, u.revision AS "commit", u.dirty, u.host, u.driver, u.profiler, u.tool_version, u.mode, u.conditions
FROM _points p JOIN _nights n ON n.id = p.night JOIN _series s ON s.id = p.series JOIN _setups u ON u.id = p.setup;

CREATE VIEW samples AS
SELECT n.key AS night, n.date, s.variant, s.kernel, s.label, s.device, s.objective, j.key + 1 AS sample, j.value
FROM _points p JOIN _nights n ON n.id = p.night JOIN _series s ON s.id = p.series, json_each(p.samples) j;

CREATE VIEW signals AS
SELECT n.key AS night, n.date, s.variant, s.kernel, s.label, s.device, g.name AS signal, j.value
FROM _points p JOIN _nights n ON n.id = p.night JOIN _series s ON s.id = p.series, json_each(p.signals) j
JOIN _signals g ON g.id = j.key WHERE j.value IS NOT NULL;

CREATE VIEW gaps AS
SELECT n.key AS night, n.date, g.variant, g.stage FROM _gaps g JOIN _nights n ON n.id = g.night;

CREATE VIEW accepted AS
SELECT n.key AS night, n.date, a.variant, a.date AS accepted, a.note FROM _accepted a JOIN _nights n ON n.id = a.night;
