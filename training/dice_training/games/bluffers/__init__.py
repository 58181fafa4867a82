"""Bluffer's Dice: its solvers, best responses, expert, plots and browser table."""
