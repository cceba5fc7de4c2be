"""The distance of a graph solution from the reference: norms, conventions and diagnosis."""
