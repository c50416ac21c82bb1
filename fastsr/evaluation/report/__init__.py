"""The blocks that any report is made of, their HTML, LaTeX, PDF and text, and the report of scores."""
