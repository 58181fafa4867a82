"""Training configs: YAML text, checked against a schema."""

from dice_training.config.loading import load_config, make_config, shipped_configs
from dice_training.config.schema import Config

__all__ = ["Config", "load_config", "make_config", "shipped_configs"]
