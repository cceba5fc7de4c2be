"""A weight matrix, stored or recomputed for each product. Start with `weights.py`."""
