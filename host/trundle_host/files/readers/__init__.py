"""Readers for the files that users hand in, as users really save them."""
