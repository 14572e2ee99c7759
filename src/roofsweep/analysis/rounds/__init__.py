"""The pure choice of what to measure next, from the results so far."""
