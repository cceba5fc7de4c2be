"""Functions on a domain, such as the density: their values, integrals and samples."""
