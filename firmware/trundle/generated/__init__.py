"""Code that `make generate` writes from the tables of settings and of the wire."""
