"""Figures for a paper. A module for each kind gathers the numbers into a chart, and `page` writes it."""
