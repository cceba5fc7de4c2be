"""The finite-element layer: scikit-fem's meshes, mappings, elements and bases on the exact geometry."""
