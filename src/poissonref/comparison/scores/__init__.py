"""The errors of values on the nodes against a reference. Start with `scores.py`."""
