-- The public views of study.db. A view may gain columns, and never loses one. docs/database.md describes them.

CREATE VIEW variants AS
SELECT v.name AS variant, v.workload, CASE WHEN v.stage IS NULL THEN 'ok' ELSE 'failed' END AS status, v.reason,
       v.profiler, v.device, (SELECT count(*) FROM _runs r WHERE r.variant = v.id AND r.status = 'ok') AS runs,
       v.stage, v.log
FROM _variants v ORDER BY v.id;

CREATE VIEW params AS
SELECT v.name AS variant, p.name, p.value, p.written
FROM _variants v JOIN _params p ON p.variant = v.id;

CREATE VIEW commits AS
SELECT name AS variant, json_extract(declared, '$.commit') AS "commit",
       json_extract(declared, '$.revision.date') AS date, json_extract(declared, '$.revision.subject') AS subject
FROM _variants WHERE json_extract(declared, '$.commit') IS NOT NULL ORDER BY id;

CREATE VIEW runs AS
SELECT v.name AS variant, r.name AS run, r.mode, r.repeat, r.status, r.reason, r.profiler, r.tool_version, r.device,
       r.host, r.started, r.command, r.conditions, json_extract(r.profile, '$.settings') AS settings,
       json_extract(r.profile, '$.system') AS system, r.ranks, r.total_ns, r.report, r.log, r.alongside,
       r."commit", r.dirty
FROM _variants v JOIN _runs r ON r.variant = v.id;

CREATE VIEW run_metrics AS
SELECT v.name AS variant, r.name AS run, j.key AS metric, j.value, r.mode
FROM _variants v JOIN _runs r ON r.variant = v.id, json_each(r.metrics) j WHERE j.key NOT GLOB '(step) *';

CREATE VIEW activity AS
SELECT v.name AS variant, r.name AS run, a.rank, a.span_ns, a.busy_ns, a.copy_ns, a.idle_ns, a.overlap_ns, a.compute_ns,
       a.device, a.launches
FROM _variants v CROSS JOIN _runs r ON r.variant = v.id CROSS JOIN _activity a ON a.measurement = r.first_measurement;

CREATE VIEW idle_time AS
SELECT v.name AS variant, r.name AS run, a.rank, j.key AS cause, j.value AS idle_ns
FROM _variants v CROSS JOIN _runs r ON r.variant = v.id CROSS JOIN _activity a ON a.measurement = r.first_measurement
CROSS JOIN json_each(a.idle) j;

-- Each record is a JSON array, in the field order of the class Gap or Copies.
CREATE VIEW gaps AS
SELECT v.name AS variant, r.name AS run, a.rank, json_extract(j.value, '$[0]') AS start_ns,
       json_extract(j.value, '$[1]') AS duration_ns, json_extract(j.value, '$[2]') AS cause,
       json_extract(j.value, '$[3]') AS around
FROM _variants v CROSS JOIN _runs r ON r.variant = v.id CROSS JOIN _activity a ON a.measurement = r.first_measurement
CROSS JOIN json_each(a.gaps) j;

CREATE VIEW copies AS
SELECT v.name AS variant, r.name AS run, a.rank, json_extract(j.value, '$[0]') AS direction,
       json_extract(j.value, '$[1]') AS copies, json_extract(j.value, '$[2]') AS bytes,
       json_extract(j.value, '$[3]') AS total_ns,
       1e9 * json_extract(j.value, '$[2]') / nullif(json_extract(j.value, '$[3]'), 0) AS bytes_per_s
FROM _variants v CROSS JOIN _runs r ON r.variant = v.id CROSS JOIN _activity a ON a.measurement = r.first_measurement
CROSS JOIN json_each(a.copies) j;

CREATE VIEW pairs AS
SELECT b.name AS baseline, t.name AS target, p.note
FROM _pairs p JOIN _variants t ON t.id = p.target LEFT JOIN _variants b ON b.id = p.baseline ORDER BY p.target;

CREATE VIEW warnings AS
SELECT NULL AS variant, w.value AS warning FROM _study, json_each(settings, '$.warnings') w
UNION ALL
SELECT v.name, w.value FROM _variants v, json_each(v.warnings) w;

CREATE VIEW kernels AS
SELECT v.name AS variant, k.name AS kernel, k.label, s.launches, s.total_ns, s.min_ns, s.max_ns, s.mean_ns, s.median_ns,
       s.unlimited_ns
FROM _variants v JOIN _summaries s ON s.variant = v.id JOIN _kernels k ON k.id = s.kernel;

CREATE VIEW launches AS
SELECT v.name AS variant, r.name AS run, r.mode, m.rank, k.name AS kernel, l.duration_ns, l.grid, l.block,
       l.position AS launch, l.launches
FROM _variants v
CROSS JOIN _runs r ON r.variant = v.id
CROSS JOIN _measurements m ON m.id BETWEEN r.first_measurement AND r.last_measurement
CROSS JOIN _kernels k ON k.id = m.kernel
CROSS JOIN _launches l ON l.measurement = m.id;

CREATE VIEW rates AS
SELECT v.name AS variant, k.name AS kernel, k.label, r.quantity, r.per_s, r.basis, r.note,
       r.peak_per_s, r.peak_basis, r.peak_note, s.launches, s.total_ns
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _rates r ON r.variant = s.variant AND r.kernel = s.kernel;

CREATE VIEW roofs AS
SELECT v.name AS variant, r.quantity, r.per_s, r.basis, r.note FROM _variants v JOIN _roofs r ON r.variant = v.id;

CREATE VIEW roofline AS
SELECT v.name AS variant, k.name AS kernel, o.quantity AS op, l.quantity AS level,
       o.per_s AS ops_per_s, l.per_s AS bytes_per_s, o.per_s / nullif(l.per_s, 0) AS intensity,
       o.peak_per_s AS peak_ops_per_s, l.peak_per_s AS peak_bytes_per_s,
       CASE  -- the least direct basis among the two rates and the two roofs
           WHEN 'declared' IN (o.basis, l.basis, o.peak_basis, l.peak_basis) THEN 'declared'
           WHEN 'modelled' IN (o.basis, l.basis, o.peak_basis, l.peak_basis) THEN 'modelled'
           WHEN 'estimated' IN (o.basis, l.basis, o.peak_basis, l.peak_basis) THEN 'estimated'
           WHEN 'nominal' IN (o.basis, l.basis, o.peak_basis, l.peak_basis) THEN 'nominal'
           WHEN 'derived' IN (o.basis, l.basis, o.peak_basis, l.peak_basis) THEN 'derived'
           ELSE 'measured'
       END AS basis,
       o.basis AS ops_basis, l.basis AS bytes_basis, o.peak_basis AS peak_ops_basis, l.peak_basis AS peak_bytes_basis,
       k.label
FROM _variants v
CROSS JOIN _rates o ON o.variant = v.id AND o.quantity NOT IN ('dram', 'l3', 'l2', 'l1', 'shared')
CROSS JOIN _kernels k ON k.id = o.kernel
LEFT JOIN _rates l ON l.variant = o.variant AND l.kernel = o.kernel AND l.quantity IN ('dram', 'l3', 'l2', 'l1', 'shared');

-- If the profiler gave no speed of light, each rate is shown against its roof instead.
CREATE VIEW speed_of_light AS
SELECT v.name AS variant, k.name AS kernel, d.name AS metric, x.value, x.peak, x.pct_of_peak, d.unit,
       d.description, d.id, k.label
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _speed_of_light x ON x.measurement = s.measurement
CROSS JOIN _definitions d ON d.catalog = s.catalog AND d.position = x.position
UNION ALL
SELECT v.name, k.name,
       upper(replace(r.quantity, '_', ' '))
           || CASE WHEN r.quantity IN ('dram', 'l3', 'l2', 'l1', 'shared') THEN ' bandwidth' ELSE ' operations' END,
       r.per_s, r.peak_per_s, 100 * r.per_s / nullif(r.peak_per_s, 0),
       CASE WHEN r.quantity IN ('dram', 'l3', 'l2', 'l1', 'shared') THEN 'B/s' WHEN r.quantity = 'inst' THEN 'inst/s'
           WHEN r.quantity = 'int' OR r.quantity LIKE 'matrix_int%' THEN 'op/s' ELSE 'FLOP/s' END,
       'The ' || r.basis || ' work over the measured time' || coalesce(', against the ' || r.peak_basis || ' roof', '') || '.',
       NULL, k.label
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id AND NOT EXISTS (SELECT 1 FROM _speed_of_light WHERE measurement = s.measurement)
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _rates r ON r.variant = s.variant AND r.kernel = s.kernel
    -- Leave out `flop` if the ops that it sums are listed.
    AND (r.quantity != 'flop' OR NOT EXISTS (
        SELECT 1 FROM _rates part WHERE part.variant = r.variant AND part.kernel = r.kernel
        AND (part.quantity GLOB 'fp*' OR (part.quantity GLOB 'matrix_*' AND part.quantity NOT GLOB 'matrix_int*'))
    ));

CREATE VIEW metrics AS
SELECT v.name AS variant, k.name AS kernel, d.section, d.name AS metric, x.value, x.min, x.max, x.median, d.unit,
       d.description, d.subsection, d.id, d.better
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _values x ON x.key BETWEEN s.measurement << 20 AND (s.measurement << 20) + 0xFFFFF
CROSS JOIN _definitions d ON d.catalog = s.catalog AND d.position = x.key & 0xFFFFF;

CREATE VIEW variant_metrics AS
SELECT v.name AS variant, d.section, d.name AS metric, x.value, x.min, x.max, x.median, d.unit,
       d.description, d.subsection, d.id, d.better
FROM _variants v
CROSS JOIN _runs r ON r.id = v.shown_run
CROSS JOIN _values x ON x.key BETWEEN r.first_measurement << 20 AND (r.first_measurement << 20) + 0xFFFFF
CROSS JOIN _definitions d ON d.catalog = r.catalog AND d.position = x.key & 0xFFFFF;

CREATE VIEW signals AS
SELECT v.name AS variant, k.name AS kernel, j.key AS signal, j.value,
       CASE  -- `$.compiled` is a Compiled as a JSON array: [1] is its field is_assumed, and [3] its field filled
           WHEN NOT EXISTS (SELECT 1 FROM json_each(d.rest, '$.compiled[3]') f WHERE f.value = j.key) THEN 'profiler'
           WHEN json_extract(d.rest, '$.compiled[1]') THEN 'binary, architecture assumed'
           ELSE 'binary'
       END AS basis
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _details d ON d.measurement = s.measurement
CROSS JOIN json_each(d.signals) j;

CREATE VIEW bounds AS
SELECT v.name AS variant, k.name AS kernel, b.bound, b.speedup_left, b.kind, b.busy_pct, b.roof, b.pct_of_roof, k.label
FROM _variants v CROSS JOIN _bounds b ON b.variant = v.id CROSS JOIN _kernels k ON k.id = b.kernel;

CREATE VIEW advice AS
SELECT v.name AS variant, k.name AS kernel, a.rule, a.title, a.gain_pct, a.source, a.position, k.label
FROM _variants v CROSS JOIN _advice a ON a.variant = v.id CROSS JOIN _kernels k ON k.id = a.kernel;

-- Each record is a JSON array, in the field order of the class HotSpot or HotInstruction.
CREATE VIEW hotspots AS
SELECT v.name AS variant, k.name AS kernel, json_extract(j.value, '$[0]') AS file, json_extract(j.value, '$[1]') AS line,
       json_extract(j.value, '$[2]') AS samples, json_extract(j.value, '$[3]') AS pct,
       json_extract(j.value, '$[4]') AS stall, json_extract(j.value, '$[5]') AS excess_passes,
       json_extract(j.value, '$[6]') AS excess_sectors, json_extract(j.value, '$[7][0][0]') AS address,
       json_extract(j.value, '$[7][0][1]') AS instruction, t.text, json_extract(h.record, '$[1]') AS kernel_samples,
       j.key + 1 AS position, k.label
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _hotspots h ON h.measurement = s.measurement
CROSS JOIN json_each(h.record, '$[0]') j
LEFT JOIN _source_text t ON t.measurement = s.measurement
    AND t.file = json_extract(j.value, '$[0]') AND t.line = json_extract(j.value, '$[1]')
UNION ALL
-- A kernel without samples gets one row: the line where it starts.
SELECT v.name, k.name, rtrim(rtrim(m.source_location, '0123456789'), ':'),
       CAST(substr(m.source_location, length(rtrim(m.source_location, '0123456789')) + 1) AS INTEGER),
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, k.label
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id AND NOT EXISTS (SELECT 1 FROM _hotspots WHERE measurement = s.measurement)
CROSS JOIN _measurements m ON m.id = s.measurement AND m.source_location GLOB '*:[0-9]*'
CROSS JOIN _kernels k ON k.id = s.kernel;

CREATE VIEW hot_instructions AS
SELECT v.name AS variant, k.name AS kernel, json_extract(j.value, '$[0]') AS file, json_extract(j.value, '$[1]') AS line,
       json_extract(i.value, '$[0]') AS address, json_extract(i.value, '$[1]') AS instruction,
       json_extract(i.value, '$[2]') AS samples, json_extract(i.value, '$[3]') AS pct,
       json_extract(i.value, '$[4]') AS stall, json_extract(i.value, '$[5]') AS excess_passes,
       json_extract(i.value, '$[6]') AS excess_sectors, k.label
FROM _variants v
CROSS JOIN _shown s ON s.variant = v.id
CROSS JOIN _kernels k ON k.id = s.kernel
CROSS JOIN _hotspots h ON h.measurement = s.measurement
CROSS JOIN json_each(h.record, '$[0]') j
CROSS JOIN json_each(j.value, '$[7]') i;
