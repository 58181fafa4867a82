"""Any `torch.nn.Module` of the user's, as the network."""
