"""The generators that `make generate` runs. They are not part of the wheel."""
