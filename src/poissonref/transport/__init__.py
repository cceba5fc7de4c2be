"""The Wasserstein-1 distance between signed measures.

`distance` turns two measures into one set of signed atoms, and `least_cost` picks the way to transport them: a closed
form, `few_atoms`, or the scheme of few arcs in `plan`. That scheme has POT solve on the arcs (`on_arcs`), and checks
the dual condition on all pairs (`shortcuts`). `lengths` is the distance between two atoms.
"""
