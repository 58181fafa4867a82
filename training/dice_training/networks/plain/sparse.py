"""A narrow ReLU network's passes on a CPU, as kernels that skip its inputs' zeros.

Three quarters of an observation are zeros, and so is half of each hidden layer. Here weights are
`[inputs, outputs]`, and every layer's outputs are padded with zeros to a multiple of `LANES`.
"""

from typing import Any

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor
from torch.autograd.function import once_differentiable

from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats
from dice_training.networks.lanes import (
    add_scaled,
    load,
    nonzero_bits,
    store,
    zero_unless_positive,
    zeros,
)

LANES = 64
WIDEST = 128  # beyond this, weights fall out of the nearest cache and dense products win
_NOTHING = np.zeros((0, 0), np.float32)


class SparseLayers:
    """Dense layers' weights and biases, laid out for the kernels."""

    def __init__(self, stack: list[tuple[Tensor, Tensor]]) -> None:
        self._parameters = [tensor for layer in stack for tensor in layer]
        self._stack = [(w.detach().numpy(), b.detach().numpy()) for w, b in stack]
        # Each layer's last row is its bias.
        self._layers = [_zeros(w.shape[1] + 1, len(w)) for w, _ in self._stack]
        for layer, (weight, bias) in zip(self._layers, self._stack, strict=True):
            layer[:-1, : len(bias)], layer[-1, : len(bias)] = weight.T, bias

    def __call__(self, inputs: Tensor, more_inputs: Tensor | None) -> Tensor:
        parts = (
            inputs.contiguous().numpy(),
            _NOTHING if more_inputs is None else more_inputs.contiguous().numpy(),
        )
        outputs: Tensor = _Pass.apply(self, parts, *self._parameters)
        return outputs

    def forward(self, parts: tuple[Floats, Floats]) -> list[Floats]:
        """Every layer's outputs."""
        outputs = [_empty(len(parts[0]), layer.shape[1]) for layer in self._layers]
        for layer, output in zip(self._layers, outputs, strict=True):
            _forward(*parts, layer, output is not outputs[-1], output)
            parts = output, _NOTHING
        return outputs

    def backward(
        self, parts: tuple[Floats, Floats], outputs: list[Floats], gradient: Floats
    ) -> list[Floats]:
        """The gradients of each weight and bias in turn, from that of the last outputs."""
        gradients: list[Floats] = []
        after = _padded(gradient)
        for index in reversed(range(len(outputs))):
            weight, total = self._stack[index][0], _zeros(*self._layers[index].shape)
            inputs, more = (outputs[index - 1], _NOTHING) if index else parts
            _weight_gradient(inputs, more, after, total)
            total = total[:, : len(weight)]
            gradients[:0] = np.ascontiguousarray(total[:-1].T), total[-1].copy()
            if index:
                before = _empty(*outputs[index - 1].shape)
                _input_gradient(after, _padded(weight), outputs[index - 1], before)
                after = before
        return gradients

    @property
    def num_outputs(self) -> int:
        return len(self._stack[-1][1])


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layers: SparseLayers, parts: Any, *parameters: Tensor) -> Tensor:
        outputs = layers.forward(parts)
        context.work = layers, parts, outputs
        return torch.from_numpy(outputs[-1][:, : layers.num_outputs])

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> Any:
        layers, parts, outputs = context.work
        return None, None, *map(torch.from_numpy, layers.backward(parts, outputs, gradient.numpy()))


def _empty(rows: int, columns: int) -> Floats:
    """From torch, whose arrays start on a cache line."""
    return torch.empty(rows, -(-columns // LANES) * LANES, dtype=torch.float32).numpy()


def _zeros(rows: int, columns: int) -> Floats:
    array = _empty(rows, columns)
    array.fill(0)
    return array


def _padded(values: Floats) -> Floats:
    array = _zeros(*values.shape)
    array[:, : values.shape[1]] = values
    return array


@kernel
def _forward(inputs: Floats, more: Floats, layer: Floats, relu: bool, outputs: Floats) -> None:
    for column in range(0, outputs.shape[1], LANES):
        for row in range(len(inputs)):
            total = load(layer, len(layer) - 1, column, LANES)
            total = _add_product(total, inputs, row, layer[:-1], column)
            total = _add_product(total, more, row, layer[inputs.shape[1] : -1], column)
            store(outputs, row, column, zero_unless_positive(total, total) if relu else total)


@kernel
def _input_gradient(after: Floats, weight: Floats, inputs: Floats, before: Floats) -> None:
    for column in range(0, before.shape[1], LANES):
        for row in range(len(after)):
            gate = load(inputs, row, column, LANES)
            total = _add_product(zeros(LANES), after, row, weight, column)
            store(before, row, column, zero_unless_positive(total, gate))


@kernel
def _weight_gradient(inputs: Floats, more: Floats, after: Floats, total: Floats) -> None:
    for column in range(0, total.shape[1], LANES):
        for row in range(len(inputs)):
            lanes = load(after, row, column, LANES)
            _add_outer(total[:-1], inputs, row, lanes, column)
            _add_outer(total[inputs.shape[1] : -1], more, row, lanes, column)
            _add_to_row(total, len(total) - 1, column, np.float32(1), lanes)


@inlined_kernel
def _add_product(total: Any, inputs: Floats, row: int, layer: Floats, column: int) -> Any:
    width = min(inputs.shape[1], len(layer))  # the inputs' padding has no weights
    for start in range(0, width, LANES):
        bits = _nonzeros(inputs, row, start, min(LANES, width - start))
        while bits:
            unit = np.uint64(start) + trailing_zeros(bits)  # type: ignore[call-arg]
            total = add_scaled(total, inputs[row, unit], load(layer, unit, column, LANES))
            bits &= bits - np.uint64(1)
    return total


@inlined_kernel
def _add_outer(total: Floats, inputs: Floats, row: int, lanes: Any, column: int) -> None:
    width = min(inputs.shape[1], len(total))
    for start in range(0, width, LANES):
        bits = _nonzeros(inputs, row, start, min(LANES, width - start))
        while bits:
            unit = np.uint64(start) + trailing_zeros(bits)  # type: ignore[call-arg]
            _add_to_row(total, unit, column, inputs[row, unit], lanes)
            bits &= bits - np.uint64(1)


@inlined_kernel
def _add_to_row(total: Floats, row: Any, column: int, scale: np.float32, lanes: Any) -> None:
    store(total, row, column, add_scaled(load(total, row, column, LANES), scale, lanes))


@inlined_kernel
def _nonzeros(inputs: Floats, row: int, start: int, count: int) -> np.uint64:
    """A bit for each of `count` inputs from `start` on."""
    if row * inputs.shape[1] + start + LANES <= inputs.size:
        # The load may run on into the next row, whose bits are dropped.
        bits: np.uint64 = nonzero_bits(load(inputs, row, start, LANES))
        return bits & (~np.uint64(0) >> np.uint64(LANES - count))
    bits = np.uint64(0)
    for lane in range(count):
        bits |= np.uint64(inputs[row, start + lane] != 0) << np.uint64(lane)
    return bits
