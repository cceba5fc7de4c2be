"""The folder of a study: its manifest, its journal, and the earlier versions of its format."""
