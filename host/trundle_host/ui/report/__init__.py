"""The HTML report of a log or a plan. The page itself is in ../web."""
