"""Fig. 1 of the CRIA paper: active collection against random, at 1, 3 and 5 labels a query."""

import sys
from collections.abc import Sequence

from launch.cria_common import launch_setting


def main(argv: Sequence[str] | None = None) -> int:
    return launch_setting("cria_fig1", __doc__, "active", argv)


if __name__ == "__main__":
    sys.exit(main())
