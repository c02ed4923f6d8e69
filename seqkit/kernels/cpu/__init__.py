"""numba kernels over numpy arrays, where `uint16` holds bfloat16. No torch."""
