"""The heuristic bots of Dwarven Dice."""
