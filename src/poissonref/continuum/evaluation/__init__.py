"""What stands behind a `Reference`: u from a mesh or from a formula, and its norms."""
