"""A run's log reads the same however a spreadsheet saves it, or is refused with the cause."""

import pytest

from dice_training.storage.progress import STEPS, read_rows


@pytest.mark.parametrize(
    "text",
    [
        f'{STEPS},loss,note\n16000,0.5,"flat, so far"\n',
        f"\ufeff{STEPS};loss;note\r\n16000;0,5;flat, so far\r\n;;\r\n",
        f'"{STEPS}"\t"loss"\t"note"\n16000\t0,5\tflat, so far',
    ],
)
def test_each_way_of_saving_gives_the_same_rows(text, tmp_path):
    (path := tmp_path / "progress.csv").write_bytes(text.encode())
    assert read_rows(path) == [{STEPS: "16000", "loss": "0.5", "note": "flat, so far"}]


@pytest.mark.parametrize("steps", ["16.000", "16,000", "1,6E+04"])
def test_steps_that_a_spreadsheet_has_reworded_are_not_guessed(steps, tmp_path):
    (path := tmp_path / "progress.csv").write_text(f"{STEPS};loss\n{steps};0,5\n")
    with pytest.raises(ValueError, match="line 2: the steps must be plain digits"):
        read_rows(path)
