"""Scores as people read them: tables for the terminal, CSV, and a page of figures."""
