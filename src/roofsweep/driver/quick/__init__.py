"""`roofsweep quick`: from a command line to a sweep file, which is then run like any other."""
