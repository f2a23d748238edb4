"""The host's end of the host link, and the words that cross it. See docs/protocol.md."""
