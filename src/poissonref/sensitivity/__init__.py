"""How much the solution changes when the sources move, and the search for the worst move."""
