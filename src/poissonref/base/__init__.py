"""Errors, array checks, names, threads and memory."""
