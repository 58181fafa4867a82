"""PPO self-play: `ppo.py` is the loop, and the other files are its parts."""
