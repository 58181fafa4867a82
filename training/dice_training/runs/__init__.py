"""A training run: its folder, its logs, and what watches over it."""
