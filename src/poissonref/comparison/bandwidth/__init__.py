"""What a bandwidth does to the error, and the one that is chosen by default. Start with `default.py`."""
