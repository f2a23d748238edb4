"""What `trundle bench` and `trundle fleet` measure: the tick, and a fleet's orders."""
