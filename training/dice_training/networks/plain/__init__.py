"""Dense layers from the observation to the actions, for any game."""
