"""Objects from the convergence proofs, built on `Graph`: heat kernels, and Singer's Laplacian."""
