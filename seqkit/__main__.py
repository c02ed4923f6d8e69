"""`python -m seqkit`, for machines where another tool has the command's name."""

import sys

from seqkit.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
