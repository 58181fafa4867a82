"""`python -m dice_training`, which is how `torchrun` starts the `dice` command."""

import sys

from dice_training.cli import main

sys.exit(main())
