import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_training.cli import common
from dice_training.export.onnx import export_onnx
from dice_training.export.plain_copy import STEPS, distil, needs_distilling
from dice_training.export.sb3_zip import export_zip
from dice_training.storage.files import check_new_file

WRITERS = {".onnx": export_onnx, ".zip": export_zip}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="a run folder, a checkpoint or pretrained")
    parser.add_argument(
        "--out",
        type=Path,
        action="extend",
        nargs="+",
        required=True,
        metavar="FILE",
        help="ending in .onnx, or in .zip for stock MaskablePPO.load",
    )
    parser.add_argument(
        "--steps",
        type=common.whole_number,
        default=STEPS,
        metavar="N",
        help="for the zip of a network that is not plain: the positions that a plain copy learns",
    )
    common.add_game(parser)


def run(options: Namespace) -> None:
    for path in options.out:
        if path.suffix not in WRITERS:
            raise ValueError(f"--out must end in {' or '.join(WRITERS)}, unlike {path}")
        check_new_file(path)
    game = common.choose_game(options, [options.agent])
    (agent,) = common.load_agents(options, [options.agent], game)
    for path in options.out:
        written = agent
        if path.suffix == ".zip" and needs_distilling(agent):
            print("Training a plain copy. This takes a few minutes.", file=sys.stderr)
            distillation = distil(agent, options.steps)
            print(distillation, file=sys.stderr)
            written = distillation.agent
        WRITERS[path.suffix](written, path)
        print(path)
