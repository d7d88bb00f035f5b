"""Asks a real driver about seeded calls around every limit, and prints what it answered.

    python3 record_verdicts.py SWEEP [SEED] | gzip -9n > ../data/verdicts-GPU-SWEEP.txt.gz

tests/programs/replay_verdicts.c reads the lines. The first is
    device ARCH SM_COUNT TOTAL_MEMORY DRIVER NAME
and each sweep's module describes the rest. A case starts with its kind and its AIM, the limit that
it lies near, and ends with the driver's STATUS. Nothing here calls cuvet's rules.

The sweep `stacks` takes nearly all of the card's memory for three seconds, so run it alone.
"""

import sys

from record_group_verdicts import GreenContexts, Groups, NodeAttributes, Stacks
from record_launch_verdicts import Launches
from record_memory_verdicts import Arrays, TensorMaps, Textures

SWEEPS = {
    "launches": Launches,
    "groups": Groups,
    "nodes": NodeAttributes,
    "green": GreenContexts,
    "stacks": Stacks,
    "maps": TensorMaps,
    "arrays": Arrays,
    "textures": Textures,
}

if __name__ == "__main__":
    SWEEPS[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 1).run()
