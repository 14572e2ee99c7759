"""history.db: the nights that `roofsweep track` has measured."""
