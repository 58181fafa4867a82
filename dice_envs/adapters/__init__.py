"""Any game, behind the interface of another library."""
