"""Where things have been: the pose history, tracks, and the frames between them."""
