"""The fast way in which the forms of `forms.py` become matrices and vectors."""
