"""A network that judges each symbol with the same weights, at any table and with any bag."""
