"""What a program's own file says of its kernels, with no GPU and no counters. Standard library only."""
