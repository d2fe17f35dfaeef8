"""Findings as text, tables and charts, for the terminal or for one self-contained HTML file."""
