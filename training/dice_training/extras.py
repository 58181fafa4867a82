"""The message for a library that is not installed."""

# The libraries that the train extra lacks.
EXTRAS = {"pyspiel": "bench", "minari": "minari", "h5py": "minari"}


def missing_library(error: ModuleNotFoundError, extra: str = "train") -> str:
    """`extra` is the one that the caller needs as a whole."""
    extra = EXTRAS.get(error.name or "", extra)
    return (
        f"{error.name} is missing; install dice-envs with its {extra} extra, as in: "
        f'pip install ".[{extra}]"'
    )
