"""A history over time: its steps, its creep and its gate."""
