"""Networks that judge each item of a set, such as a die's faces, with the same weights."""
