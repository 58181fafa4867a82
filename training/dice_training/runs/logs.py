"""A run's CSV and TensorBoard logs. They go on from where a resumed run does, and never end one."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from dice_training.storage.files import as_cell
from dice_training.storage.progress import STEPS, steps_of, write_rows
from dice_training.storage.run_folder import RunFolder


def open_logger(folder: RunFolder, steps: int) -> Logger:
    """What was logged after `steps` was lost with the process that logged it, and is dropped."""
    return Logger(str(folder.path), [_CsvLog(folder, steps), _TensorBoardLog(folder, steps)])


@contextmanager
def not_fatal(consequence: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        warnings.warn(f"{getattr(error, 'strerror', None) or error}; {consequence}", stacklevel=1)


class _CsvLog(KVWriter):
    """Stable-Baselines3's own CSV writer would start the file afresh."""

    def __init__(self, folder: RunFolder, steps: int) -> None:
        self._folder = folder
        self._rows = [row for row in folder.log_rows() if steps_of(row) <= steps]

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        wanted = (key for key in key_values if "csv" not in (key_excluded.get(key) or ()))
        self._rows.append(
            {STEPS: str(step)} | {as_cell(key): _cell(key_values[key]) for key in wanted}
        )
        self._save()

    def close(self) -> None:
        if self._folder.unsaved_log.exists():
            self._save()

    def _save(self) -> None:
        unsaved = self._folder.unsaved_log
        with not_fatal(f"training goes on, with its log in {unsaved.name}"):
            try:
                write_rows(self._folder.log_file, self._rows)
            except OSError:
                write_rows(unsaved, self._rows)
                raise
            unsaved.unlink(missing_ok=True)


class _TensorBoardLog(TensorBoardOutputFormat):
    def __init__(self, folder: RunFolder, steps: int) -> None:
        self._is_closed = True
        with not_fatal("training goes on without TensorBoard's log"):
            self.writer = SummaryWriter(str(folder.tensorboard), purge_step=steps + 1)
            self._is_closed = False

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        if not self._is_closed:
            with not_fatal("training goes on without TensorBoard's log"):
                super().write(key_values, key_excluded, step)

    def close(self) -> None:
        if not self._is_closed:
            with suppress(OSError):
                super().close()


def _cell(value: Any) -> str:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(value, Real):
        return as_cell(str(value))
    return str(int(float(value))) if float(value).is_integer() else f"{value:.6g}"
