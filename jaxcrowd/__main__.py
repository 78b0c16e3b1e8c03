"""`python -m jaxcrowd` is the `jaxcrowd` command."""

import sys

from jaxcrowd.cli import main

if __name__ == "__main__":
    sys.exit(main())
