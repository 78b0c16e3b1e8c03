"""Fig. 2 of the CRIA paper: the effect of the threshold alpha / beta."""

import sys
from collections.abc import Sequence

from launch.cria_common import launch_setting


def main(argv: Sequence[str] | None = None) -> int:
    return launch_setting("cria_fig2", __doc__, "threshold", argv)


if __name__ == "__main__":
    sys.exit(main())
