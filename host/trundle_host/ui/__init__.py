"""The pages: the report and the corner explorer."""
