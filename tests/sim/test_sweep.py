"""Playing many seeds in several processes."""

import pytest

from sim.sweep import sweep


def test_a_seed_that_cannot_be_played_is_named():
    with pytest.raises(RuntimeError, match="seed 0 cannot be played"):
        list(sweep(range(10), jobs=2, generate=str))
