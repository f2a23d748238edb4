"""Whole drives, made with the client: a route from start to end, or a log driven again."""
