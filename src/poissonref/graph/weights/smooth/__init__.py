"""Quick products for wide kernels that are smooth, and the checks that decide where they may be used."""
