"""By code, how many words a command has with the code itself. BEGIN is the loop's to apply.

Written by `make generate` from layouts.py. Do not edit.
"""

# fmt: off
LEAST_WORDS = bytes((
    0, 0, 1, 10, 1, 1, 1, 2, 2, 3, 4, 6, 1, 1, 1, 1, 1, 4, 1, 2, 5, 13, 4, 5, 2, 5, 2, 4, 3,
))
MOST_WORDS = bytes((
    0, 0, 2, 17, 2, 1, 1, 5, 2, 3, 4, 9, 2, 1, 1, 1, 2, 4, 1, 2, 5, 13, 5, 7, 3, 5, 2, 4, 3,
))
