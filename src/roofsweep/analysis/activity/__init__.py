"""What the time between kernels means for a variant and for a comparison."""
