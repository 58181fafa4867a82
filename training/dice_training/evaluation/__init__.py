"""Judging agents by play: matches, tournaments and reports."""
