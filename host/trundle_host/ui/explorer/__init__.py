"""The corner explorer: a page that draws, and a server that asks the firmware for every number."""
