"""The server of `trundle console`. Its page is in ui/web/console. See docs/console.md."""
