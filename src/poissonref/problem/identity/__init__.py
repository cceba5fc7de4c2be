"""Whether two problems are the same, up to rounding."""
