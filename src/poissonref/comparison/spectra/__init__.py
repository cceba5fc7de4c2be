"""The comparison of eigenpairs. Start with `pairing.py`."""
