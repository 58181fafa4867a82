"""Equilibria, best responses and search."""
