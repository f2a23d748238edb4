"""`trundle serve`: one process owns a board and records it, and any number of clients use it."""
