"""An ONNX model as an agent, which is how a policy from any framework comes to be judged."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dice_envs.agents import Bot
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.storage.archive import GAME_KEY, described_game, reading

OUTPUT = "probabilities"


class OnnxAgent(Bot):
    _defined_by = ("model",)

    def __init__(self, model: bytes, game: Game, name: str) -> None:
        import onnxruntime

        super().__init__(game)
        self.model, self.name = model, name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # on small batches, more threads only spin
        options.log_severity_level = 4  # its faults come as exceptions too
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise ValueError(f"onnxruntime cannot run it: {error}") from error
        outputs = [each for each in self._session.get_outputs() if each.name == OUTPUT]
        found = {
            each.name: _described(each.type, each.shape)
            for each in self._session.get_inputs() + (outputs or self._session.get_outputs())
        }
        needed = {
            "observations": _described("float", ["n", game.observation_size]),
            "action_masks": _described("bool", ["n", game.num_actions]),
            OUTPUT: _described("float", ["n", game.num_actions]),
        }
        # An exporter may leave the output's width open, and every answer is checked anyway.
        if found not in (needed, needed | {OUTPUT: _described("float", ["n", "n"])}):
            has, needs = (", ".join(map(" ".join, each.items())) for each in (found, needed))
            raise ValueError(f"it has {has}, and {game!r} needs {needs}, where n is any number")

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        inputs = {"observations": observations, "action_masks": masks}
        (answer,) = self._session.run([OUTPUT], inputs)
        weights[:] = answer.reshape(weights.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.game, self.name)


def load_onnx(path: Path, name: str, game: Game) -> OnnxAgent:
    """It plays the game that `dice export` noted in it, or else the given one."""
    with reading(path):
        data = path.read_bytes()
        return OnnxAgent(data, _noted_game(_parsed(data)) or game, name)


def onnx_game(path: Path) -> Game | None:
    with reading(path):
        return _noted_game(_parsed(path.read_bytes()))


def _noted_game(model: Any) -> Game | None:
    notes = {each.key: each.value for each in model.metadata_props}
    return described_game(json.loads(notes[GAME_KEY])) if GAME_KEY in notes else None


def _parsed(data: bytes) -> Any:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(data)
    except DecodeError as error:
        raise ValueError("it is cut short, damaged or not ONNX; export it again") from error
    tensors = (each for each in _parts(model) if isinstance(each, onnx.TensorProto))
    if any(each.data_location == onnx.TensorProto.EXTERNAL for each in tensors):
        raise ValueError(
            "it keeps its weights in another file, which is never read. Export it as one file, "
            "as torch.onnx.export does with external_data=False"
        )
    return model


def _parts(message: Any) -> Iterator[Any]:
    """A protobuf message, and all those within it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(each)


def _described(kind: str, shape: list[Any]) -> str:
    sizes = (str(size) if isinstance(size, int) else "n" for size in shape)
    return f"{kind.removeprefix('tensor(').removesuffix(')')}[{', '.join(sizes)}]"
