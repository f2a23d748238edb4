"""Files that come from users and other programs, and that go to them."""
