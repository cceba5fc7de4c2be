"""The singular part χS that is subtracted from u, and the quadrature that it needs."""
