"""`python -m unspiral` runs the program that came with this package."""

import os
import subprocess
import sys

from ._binary import find_binary


def main() -> int:
    try:
        command = [str(find_binary()), *sys.argv[1:]]
        if sys.platform == "win32":
            # There, exec returns to the shell at once and loses the exit code.
            return subprocess.call(command)
        os.execv(command[0], command)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        # An uncaught exception would exit with 1, which means that a check failed.
        return 2


if __name__ == "__main__":
    sys.exit(main())
