"""Dwarven Dice: its expert, plots and browser table."""
