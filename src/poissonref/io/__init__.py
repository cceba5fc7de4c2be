"""Opening files, reading tables, and safe writes.

A table is read in two steps. `formats` turns a file into columns, through `text_table`, `array_table` or `matlab`.
`tables` and `coordinates` then give the columns their meaning, by the names in `headings`.
"""
