"""The heuristic bots of Bluffer's Dice."""
