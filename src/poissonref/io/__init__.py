"""Opening files, reading tables, and safe writes."""
