"""Table 1 of the CRIA paper: the labels of the annotated items, from 100% to 10% of the entries."""

import sys
from collections.abc import Sequence

from launch.cria_common import launch_setting


def main(argv: Sequence[str] | None = None) -> int:
    return launch_setting(
        "cria_table1",
        __doc__,
        "transductive",
        argv,
        data=("scene_sim", "duan_apple", "duan_love", "football_quiz", "snow_affect"),
    )


if __name__ == "__main__":
    sys.exit(main())
