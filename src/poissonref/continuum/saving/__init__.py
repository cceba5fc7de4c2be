"""References in files: .npz to load again, and .vtu to view."""
