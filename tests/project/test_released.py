"""What a release pickled keeps opening."""

import json
import lzma
import pickle

import pytest

from helpers import SAMPLES
from pickles import behaviour

RELEASES = sorted((SAMPLES / "released").iterdir())
PICKLES = [
    pytest.param(data, expected[label], id=f"{release.name} {label}")
    for release in RELEASES
    for expected in [json.loads((release / "objects.json").read_text())]
    for label, data in pickle.loads(
        lzma.decompress((release / "objects.pickle.xz").read_bytes())
    ).items()
]


def within(old, new):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return new == (pytest.approx(old, abs=2e-3) if isinstance(old, float) else old)


@pytest.mark.parametrize(("data", "expected"), PICKLES)
def test_a_released_pickle_opens_and_goes_on_as_it_did(data, expected):
    found = json.loads(json.dumps(behaviour(pickle.loads(data))))
    assert within(expected, found), (expected, found)
