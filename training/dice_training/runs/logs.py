"""A run's CSV and TensorBoard logs, which go on from where a resumed run does."""

import csv
import io
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import STEPS, RunFolder


def open_logger(folder: RunFolder, steps: int) -> Logger:
    """What was logged after `steps` was lost with the process that logged it, and is dropped."""
    return Logger(str(folder.path), [_CsvLog(folder, steps), _TensorBoardLog(folder, steps)])


class _CsvLog(KVWriter):
    """Stable-Baselines3's own CSV writer would start the file afresh."""

    def __init__(self, folder: RunFolder, steps: int) -> None:
        self._path = folder.log_file
        self._rows = [row for row in folder.read_log() if row[STEPS] <= steps]

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        self._rows.append(dict(key_values))
        text = io.StringIO()
        columns = list(dict.fromkeys([STEPS, *(key for row in self._rows for key in row)]))
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: _cell(value) for key, value in row.items()} for row in self._rows)
        write_atomically(self._path, text.getvalue())

    def close(self) -> None:
        """Every write is complete in itself."""


class _TensorBoardLog(TensorBoardOutputFormat):
    def __init__(self, folder: RunFolder, steps: int) -> None:
        self.writer = SummaryWriter(str(folder.tensorboard), purge_step=steps + 1)
        self._is_closed = False


def _cell(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else f"{value:.6g}"
