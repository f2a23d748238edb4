"""The robot in the messages of other tools. A live stream and an export use the same mapping."""
