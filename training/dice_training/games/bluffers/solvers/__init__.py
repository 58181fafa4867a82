"""Equilibria and exact best responses of two-player rounds."""
