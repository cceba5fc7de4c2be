"""How another solver scales and centres its output, and which graph it used. Start with `convention.py`."""
