"""The message for a library that is not installed."""


def missing_library(error: ModuleNotFoundError) -> str:
    extra = "bench" if error.name == "pyspiel" else "train"
    return (
        f"{error.name} is missing; install dice-envs with its {extra} extra, as in: "
        f'pip install ".[{extra}]"'
    )
