"""What real boards share. `machine` is imported late, so that the host can read their wiring."""
