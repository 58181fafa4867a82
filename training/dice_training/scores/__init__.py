"""Scores that can be cited: fixed suites of scenarios against held-out opponents."""
