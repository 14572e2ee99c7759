#!/bin/sh
# A program for workflow tests: program.sh NAME MICROSECONDS. It notes each execution and writes a made-up trace.
# A file named NAME.do in the working folder holds shell lines that it runs first, to crash, hang or wait.
echo "$1 ${CUDA_VISIBLE_DEVICES:--}" >>"${EXECUTIONS:?}"
[ -f "$1.do" ] && . "./$1.do"
count=$(wc -l <"$EXECUTIONS")
event="{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"work\", \"ts\": 0, \"dur\": $2.$((count % 7))}"
echo "{\"traceEvents\": [$event]}" >"$ROOFSWEEP_TRACE"
echo "rate: $((1000000 / $2)).0 items/s"
