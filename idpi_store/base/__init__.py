"""Arrays, kernels, threads and progress: what every other layer builds on."""
