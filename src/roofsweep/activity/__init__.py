"""How a device spent a run: from a profile's events to its span, its busy time, and why it was idle."""
