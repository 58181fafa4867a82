"""The faces other than the ace play alike, but for their order."""

import numpy as np

from dice_envs.bluffers.observation import RAISES_SHOWN, observation_sections, privileged_size
from dice_envs.bluffers.options import Options
from dice_envs.runtime.layout import NO_TWIN, Roles, Symmetry, lay_out

ByFace = list[tuple[slice, int]]  # a section that runs through the faces, and its entries for each


def face_symmetry(options: Options) -> Symmetry:
    layout, sides = lay_out(observation_sections(options)), options.num_sides
    widths = dict.fromkeys(("hand", "bids", "bid_face", "claims", "latest_faces"), 1)
    widths |= {"matches": max(options.starting_dice), "raise_odds": RAISES_SHOWN}
    seen = [(layout[name], width) for name, width in widths.items()]
    hands, privileged = (options.num_players - 1) * sides, privileged_size(options)
    hidden = [(slice(0, hands), 1), (slice(hands, hands + RAISES_SHOWN * sides), RAISES_SHOWN)]
    bids = options.num_bids
    return Symmetry(
        observation=_roles(max(section.stop for section in layout.values()), seen, sides),
        privileged=_roles(privileged, hidden, sides),
        actions=_roles(bids + options.has_spot_on + 1, [(slice(0, bids), 1)], sides),
    )


def _roles(size: int, sections: ByFace, sides: int) -> Roles:
    """An entry's role is named after the place of its twin for twos."""
    twins, steps = np.full(size, NO_TWIN), np.zeros(size, np.int64)
    for section, width in sections:
        twins[section] = np.arange(section.stop - section.start) // width % sides - 1
        steps[section] = width
    return Roles(np.arange(size) - np.maximum(twins, 0) * steps, twins)
