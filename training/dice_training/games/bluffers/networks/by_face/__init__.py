"""A bidding network that judges each face with the same weights, at any table."""
