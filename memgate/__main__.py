"""The entry point. A hook runs before every prompt, so it is answered without loading click."""

import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and len(sys.argv) == 4:
        from memgate.client.connect import hook

        if hook.knows(*sys.argv[2:]):
            hook.answer(*sys.argv[2:])
            os._exit(0)  # a request that was given up may still be running
    if sys.argv[1:] == ["--match-pattern"]:  # asked by an export's scripts: see `patterns.by_memgate`
        import json

        from memgate.checks.portable.patterns import by_library

        return print(json.dumps(by_library(*json.load(sys.stdin))))
    from memgate.cli import main as commands

    return commands.main()


if __name__ == "__main__":
    main()
