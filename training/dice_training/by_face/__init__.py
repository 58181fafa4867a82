"""A network for Bluffer's Dice that judges each face with the same weights, at any table."""
