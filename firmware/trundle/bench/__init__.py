"""What `trundle bench` runs on the target. The firmware itself never imports this."""
