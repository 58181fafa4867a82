"""The positions that training plays, beyond the usual start of a game."""
