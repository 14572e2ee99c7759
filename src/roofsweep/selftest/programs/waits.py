"""Takes a number of waits and their length in seconds, and prints its rate. A busy host does not slow a wait."""

import json
import os
import sys
import time
from pathlib import Path

waits, seconds = int(sys.argv[1]), float(sys.argv[2])
events = []
began = time.perf_counter()
for _ in range(waits):
    start = time.perf_counter()
    time.sleep(seconds)
    took = time.perf_counter() - start
    events.append({"ph": "X", "cat": "kernel", "name": "wait", "ts": 1e6 * (start - began), "dur": 1e6 * took})
print(f"rate {waits / (time.perf_counter() - began):.4f}")
print(json.dumps({"waits": len(events)}))
if trace := os.environ.get("ROOFSWEEP_TRACE"):
    Path(trace).write_text(json.dumps({"traceEvents": events}))
