// Made by scripts/make_page_types.py from the Python types, which say what the fields mean. Run `make docs`.
declare namespace Data {
  interface Parts {
    index: Index;
    sweep: SweepCharts;
    ranges: Array<CommitLine>;
    variant: VariantPart;
    chosen: Array<ChosenKernels>;
    metrics: VendorMetrics;
    catalog: Array<Definition>;
    history: HistoryPart;
    timelines: TimelineIndex;
    activity: ActivityPart;
    timeline: TimelinePart;
  }
  interface Place {
    problem: string;
    rank: number | null;
    variant: string;
    time_ns: number | null;
    low_ns: number | null;
    high_ns: number | null;
    best: boolean;
    tied: boolean;
    times_best: number | null;
    launches: number | null;
    runs: number;
    mode: string | null;
    status: string;
    stage: string | null;
    reason: string | null;
    log: string | null;
    note: string | null;
    kernel_time_ns: number | null;
    launch_time_ns: number | null;
    score: number | null;
    score_low: number | null;
    score_high: number | null;
    dropped: boolean;
  }
  interface Speedup {
    ratio: number | null;
    low: number | null;
    high: number | null;
    verdict: string;
    finding: string;
    cause: string | null;
  }
  interface Held {
    kernels: number;
    details: number;
    metrics: number;
  }
  interface VariantEntry {
    id: number;
    name: string;
    workload: string;
    params: Array<[string, number | string, string]>;
    device: string | null;
    profiler: string | null;
    baseline: string | null;
    failed: boolean;
    place: Place;
    verdict: string;
    change: Speedup | null;
    why: string | null;
    held: Held;
  }
  interface ContestEntry {
    problem: string;
    headline: string;
    explanation: Array<string>;
    statistic: string;
    by_both_objectives: boolean;
    in_doubt: boolean;
    is_disputed: boolean;
    compared: string | null;
    story: Array<string>;
    variants: Array<string>;
    first: string;
  }
  interface FailureNote {
    text: string;
    variant: string;
    command: string | null;
    last_lines: string | null;
  }
  interface FailureList {
    title: string;
    notes: Array<FailureNote>;
  }
  interface GateSummary {
    exit_status: number | null;
    title: string;
    lines: Array<string>;
  }
  interface SearchSummary {
    title: string;
    lines: Array<string>;
  }
  interface RooflineSettings {
    op: string | null;
    levels: Array<string> | null;
    legend: "outside" | "upper left" | "upper right" | "lower left" | "lower right" | "none";
  }
  interface MetricDefinition {
    section: string;
    name: string;
    unit: string | null;
    description: string | null;
    subsection: string | null;
    id: string | null;
    better: "higher" | "lower" | null;
  }
  interface Definition {
    metric: MetricDefinition;
    pinned: boolean;
  }
  interface Index {
    name: string;
    version: string;
    variants: Array<VariantEntry>;
    contests: Array<ContestEntry>;
    measure: string;
    is_printed: boolean;
    tuned: Array<string>;
    failures: FailureList | null;
    warnings: Array<string>;
    gate: GateSummary | null;
    search: SearchSummary | null;
    sampled: boolean;
    threshold: number;
    top: number;
    plots: RooflineSettings;
    levels: Array<string>;
    labels: Record<string, string>;
    units: Record<string, string>;
    own_metrics: Array<Definition>;
  }
  interface Bars {
    bars: Array<[number, string, string]>;
    left_out: number;
  }
  interface LineChart {
    contests: Array<number>;
    parameter: string;
    values: Array<number | string>;
    written: Array<string>;
    series: Array<[string, Array<number>]>;
    crowd: Array<number>;
    levels: Array<number>;
    failed_at: Array<number | string>;
    log_x: boolean;
    log_y: boolean;
  }
  interface HeatChart {
    contests: Array<number>;
    parameters: [string, string];
    written: [Array<string>, Array<string>];
    cells: Array<[[number, number], number, number | null]>;
    relative: boolean;
    logarithmic: boolean;
    crowded: boolean;
  }
  interface SweepCharts {
    parameters: Array<string>;
    metric: string | null;
    unit: string;
    label: string;
    note: string | null;
    naming: Array<string>;
    points: Array<[number | null, number | null, number | null]>;
    rankings: Array<Bars>;
    lines: Array<LineChart>;
    heat_maps: Array<HeatChart>;
  }
  interface CommitEntry {
    id: number;
    commit: string;
    date: string;
    subject: string;
    change: Speedup | null;
    verdict: string;
    over_baseline: number | null;
  }
  interface StepEntry {
    text: string;
    first: number;
    last: number;
    is_creep: boolean;
    verdict: string;
  }
  interface CommitLine {
    name: string;
    problem: string;
    commits: Array<CommitEntry>;
    steps: Array<StepEntry>;
    notes: Array<string>;
  }
  interface KernelTimes {
    kernel: string;
    label: string;
    launches: number | null;
    total_ns: number;
    min_ns: number | null;
    max_ns: number | null;
    mean_ns: number | null;
    median_ns: number | null;
    time_pct: number | null;
    whole_ns: number;
  }
  interface BoundText {
    name: string | null;
    sentence: string | null;
  }
  interface AdviceText {
    rule: string;
    title: string;
    gain_pct: number | null;
    evidence: Array<string>;
    change: string;
    sketch: string;
  }
  interface Finding {
    title: string;
    message: string;
    gain_pct: number | null;
  }
  interface SpeedOfLight {
    metric: string;
    value: number | null;
    peak: number | null;
    pct_of_peak: number | null;
    unit: string | null;
    description: string | null;
    id: string | null;
  }
  interface Utilisation {
    quantity: string;
    per_s: number;
    peak_per_s: number | null;
    pct_of_peak: number | null;
    basis: "measured" | "derived" | "estimated" | "modelled" | "nominal" | "declared";
    peak_basis: "measured" | "derived" | "estimated" | "modelled" | "nominal" | "declared" | null;
    dominant: boolean;
  }
  interface LevelTraffic {
    level: string;
    bytes_per_s: number;
    bytes: number | null;
    impact_pct: number | null;
    share_pct: number | null;
    basis: "measured" | "derived" | "estimated" | "modelled" | "nominal" | "declared";
  }
  interface Label {
    text: string;
    faint: boolean;
  }
  interface PlacedBlock {
    name: string;
    level: string | null;
    column: number;
    top: number;
    bottom: number;
    facts: Array<Label>;
    busy_pct: number | null;
  }
  interface PlacedLink {
    access: string;
    near: number;
    far: number;
    y: number;
    above: Label;
    below: Label;
    used: boolean;
    weight: number;
  }
  interface MemoryLayout {
    columns: number;
    height: number;
    blocks: Array<PlacedBlock>;
    links: Array<PlacedLink>;
  }
  interface MixLine {
    name: string;
    category: "compute" | "memory" | "atomic" | "control" | "other";
    data_type: string | null;
    per_launch: number;
    pct: number;
    dominant: boolean;
  }
  interface Fact {
    name: string;
    value: number | string | null;
    unit: string;
    basis: string;
  }
  interface FactText {
    fact: Fact;
    shown: string;
  }
  interface Share {
    name: string;
    pct: number;
    description: string | null;
  }
  interface HotRow {
    place: string;
    within: string | null;
    samples: number | null;
    pct: number | null;
    stall: string | null;
    excess_passes: number | null;
    excess_sectors: number | null;
    code: string | null;
  }
  interface SourceLine {
    line: number;
    text: string;
    pct: number | null;
    is_hot: boolean;
  }
  interface Excerpt {
    file: string;
    lines: Array<SourceLine>;
  }
  interface HotSpotsView {
    rows: Array<HotRow>;
    notes: Array<string>;
    excerpts: Array<Excerpt>;
  }
  interface Details {
    bound: BoundText;
    advice: Array<AdviceText>;
    findings: Array<Finding>;
    speed_of_light: Array<SpeedOfLight>;
    utilisation: Array<Utilisation>;
    levels: Array<LevelTraffic>;
    memory: MemoryLayout | null;
    memory_caveats: Array<string>;
    mix: Array<MixLine>;
    mix_detail: Array<MixLine>;
    execution: Array<FactText>;
    units: Array<Share>;
    stalls: Array<Share>;
    hotspots: HotSpotsView;
    source_location: string | null;
    operator: string | null;
    uncounted: string | null;
  }
  interface KernelChart {
    points: Array<[string, number, number | null]>;
    roofs: Array<string>;
  }
  interface Roof {
    quantity: string;
    per_s: number;
    basis: "measured" | "derived" | "estimated" | "modelled" | "nominal" | "declared";
    note: string | null;
  }
  interface Rate {
    quantity: string;
    per_s: number;
    basis: "measured" | "derived" | "estimated" | "modelled" | "nominal" | "declared";
    roof: Roof | null;
    note: string | null;
  }
  interface KernelRoofline {
    op: string | null;
    reason: string | null;
    charts: Record<string, KernelChart>;
    rates: Record<string, Rate>;
  }
  interface KernelPart {
    times: KernelTimes;
    metrics: Array<[number, number | string | null] | [number, number | string | null, true] | [number, number | string | null, number | null, number | null, number | null, Record<string, number | null> | null]>;
    is_uneven: boolean;
    details: Details | null;
    roofline: KernelRoofline | null;
  }
  interface RunRow {
    name: string;
    mode: "counters" | "timing";
    status: "ok" | "failed" | "not run";
    reason: string | null;
    total_ns: number | null;
    device: string | null;
    host: string | null;
    tool_version: string | null;
    started: string | null;
    report: string | null;
    log: string | null;
    profiler: string | null;
    wall_ns: number | null;
    printed: number | null;
  }
  interface Measured {
    system: Array<[string, number | string]>;
    profiler: Array<[string, number | string]>;
    environment: Array<[string, number | string]>;
    command: string | null;
    build: string | null;
    commit: string | null;
    work: Array<[string, string, number]>;
    runs: Array<RunRow>;
  }
  interface ChangeRow {
    label: string;
    baseline_label: string | null;
    baseline_kernels: Array<string>;
    target_kernels: Array<string>;
    speedup: Speedup;
    withheld: "failed" | "time is missing" | "another program" | "other work" | "launch counts differ" | "minor kernels decide" | null;
    both_ratios: string | null;
    statistic: string;
    baseline_ns: number | null;
    target_ns: number | null;
    printed: [string, string] | null;
    baseline_launches: number | null;
    target_launches: number | null;
    match_note: string | null;
    warnings: Array<string>;
    lines: Array<string>;
  }
  interface Arrow {
    op: string;
    start: string;
    end: string;
    levels: Array<string>;
    label: string;
  }
  interface Step {
    op: string | null;
    fan: [string, string];
    claim: number;
    arrows: Array<Arrow>;
  }
  interface Pair {
    baseline: string;
    subject: string;
    runs_note: string;
    total: ChangeRow;
    kernels: Array<ChangeRow>;
    moved: Array<number>;
    step: Step | null;
  }
  interface SystemFigure {
    figure: SpeedOfLight;
    covered_pct: number;
    is_partial: boolean;
  }
  interface Line {
    roof: Roof;
    whose: string | null;
    shared: number;
  }
  interface VariantRoofs {
    drawn: Record<string, Array<Line>>;
    every: Array<Line>;
  }
  interface VariantPart {
    kernels: Array<KernelPart>;
    others: KernelTimes | null;
    time_notes: Array<string>;
    failure: FailureNote | null;
    why_empty: string | null;
    hints: Record<"roofline" | "roofs" | "speed_of_light" | "memory" | "instructions" | "execution" | "metrics", string>;
    advised: Array<"roofline" | "roofs" | "speed_of_light" | "memory" | "instructions" | "execution" | "metrics">;
    warnings: Array<string>;
    measured: Measured;
    has_whole_counters: boolean;
    pairs: Array<Pair>;
    speed_of_light: Array<SystemFigure> | null;
    descriptions: Array<[string, string | null]> | null;
    roofs: VariantRoofs | null;
  }
  interface ChosenKernels {
    baseline: string;
    runs_note: string;
    row: ChangeRow;
  }
  interface VendorMetrics {
    catalog: number;
    kernels: Array<Array<[number, number | string | null] | [number, number | string | null, true] | [number, number | string | null, number | null, number | null, number | null, Record<string, number | null> | null]>>;
    together: Array<[number, number | string | null] | [number, number | string | null, true] | [number, number | string | null, number | null, number | null, number | null, Record<string, number | null> | null]>;
    values: number;
  }
  interface NamedCommit {
    hash: string;
    subject: string;
  }
  interface TrendChange {
    kind: "step" | "creep";
    at: number;
    after: number;
    by: number;
    when: string;
    slowdown: number;
    finding: string;
    cause: string | null;
    good: string | null;
    bad: string | null;
    commits: Array<NamedCommit>;
    commit_count: number;
    also: Array<string>;
    is_accepted: boolean;
    sentence: string;
  }
  interface TrendNights {
    date: Array<string>;
    value: Array<number>;
    low: Array<number | null>;
    high: Array<number | null>;
    level: Array<number | null>;
    commit: Array<string | null>;
  }
  interface TrendView {
    name: string;
    variant: string;
    kernel: string | null;
    device: string | null;
    measure: string;
    unit: string | null;
    state: "regressed" | "suspected" | "accepted" | "improved" | "steady" | "too new" | "ended";
    night_count: number;
    latest: number;
    low: number | null;
    high: number | null;
    baseline: number;
    slowdown: number;
    against: string;
    changes: Array<TrendChange>;
    nights: TrendNights | null;
  }
  interface HistoryView {
    headline: string;
    span: string;
    trends: Array<TrendView>;
    gate: GateSummary | null;
  }
  interface HistoryPart {
    view: HistoryView | null;
    problem: string | null;
  }
  interface TimelineIndex {
    kept: Array<string>;
  }
  interface Part {
    key: string;
    label: string;
    ns: number;
    pct: number;
  }
  interface Remedy {
    rule: string;
    title: string;
    text: string;
    gain_pct: number | null;
  }
  interface GapRow {
    start_ns: number;
    duration_ns: number;
    key: string;
    cause: string;
    around: string | null;
  }
  interface RankRow {
    rank: number;
    device: string | null;
    launches: number;
    span_ns: number;
    busy_ns: number;
    compute_ns: number;
    idle_ns: number;
    copy_ns: number | null;
  }
  interface Beside {
    baseline: string;
    baseline_colours: Array<[string, number]>;
    target_colours: Array<[string, number]>;
  }
  interface ActivityPart {
    sentence: string;
    span_ns: number;
    parts: Array<Part>;
    notes: Array<string>;
    advice: Array<Remedy>;
    gaps: Array<GapRow>;
    ranks: Array<RankRow>;
    why_no_events: string | null;
    colours: Array<[string, number]>;
    beside: Array<Beside>;
  }
  interface EventLabel {
    kind: "kernel" | "copy" | "fill" | "call" | "range" | "operator" | "counter" | "allocation";
    name: string;
    full_name: string | null;
    kernel: string | null;
    is_counted: boolean;
    direction: "host to device" | "device to host" | "device to device" | "peer to peer" | "host to host" | "other" | null;
    is_pageable: boolean;
    arguments: Array<[string, number | string]>;
  }
  interface TrackEvents {
    kind: "kernel" | "copy" | "fill" | "call" | "range" | "operator" | "counter" | "allocation";
    node: string | null;
    process: string;
    device: string | null;
    lane: string;
    steps: Array<number>;
    durations: Array<number>;
    labels: Array<number>;
    amounts: Array<number | null> | null;
    calls: Array<number | null> | null;
  }
  interface TimelinePart {
    source: string;
    notes: Array<string>;
    kernel_span: [number, number];
    labels: Array<EventLabel>;
    tracks: Array<TrackEvents>;
  }
}
