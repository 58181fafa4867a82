"""Many runs at once, and comparing them."""
