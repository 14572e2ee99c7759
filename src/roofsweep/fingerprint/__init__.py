"""What a build or a run really depended on: finding it, recording it and checking it. Standard library only."""
