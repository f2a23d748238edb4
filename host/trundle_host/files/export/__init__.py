"""A log in other programs' formats."""
