"""Table 2 of the CRIA paper: the labels of items that nobody annotated."""

import sys
from collections.abc import Sequence

from launch.cria_common import launch_setting


def main(argv: Sequence[str] | None = None) -> int:
    return launch_setting("cria_table2", __doc__, "inductive", argv)


if __name__ == "__main__":
    sys.exit(main())
