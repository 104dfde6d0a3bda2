"""`python -m inktween`."""

import sys

from inktween.cli import main

if __name__ == "__main__":
    sys.exit(main())
