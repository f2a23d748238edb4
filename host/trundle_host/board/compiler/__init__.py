"""Compiles the firmware's tick to machine code. docs/compiler.md describes how."""
