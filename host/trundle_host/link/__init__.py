"""The host end of the host link. docs/protocol.md describes the bytes."""
