profiler: trace
run: ./program.sh size{size} {microseconds}
matrix: {size: {from: 1, to: 2}}
derived: {microseconds: size * 1000}
metrics:
  rate: {pattern: 'rate: (\S+) items/s', better: higher}
repeats: auto
# The system's files, programs and variables differ from one machine to the next. Only program.sh counts.
unwatched: ["/*", "[A-Z]*", cat, echo]
