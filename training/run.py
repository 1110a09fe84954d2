"""`python training/run.py ...` is `muzero train ...`."""

import sys

from muzero.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
