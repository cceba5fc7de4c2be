"""The solver of the finite elements' linear system."""
