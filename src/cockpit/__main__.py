import gc
import os
import sys


def start() -> None:
    # Collect garbage less often. Imports make many objects but no garbage, and every fire is a new process.
    gc.set_threshold(50_000)
    from cockpit.cli import main

    try:
        main()
    except SystemExit as ending:
        if "ray" in sys.modules and isinstance(ending.code, int):
            # Ray's own shutdown takes seconds, and hangs if the head has died. The cluster notices the exit itself.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(ending.code)
        raise
    finally:
        gc.freeze()  # A collection at exit would only cost time.


if __name__ == "__main__":
    # `python -m` puts the current folder first on `sys.path`, so a project's own `git` package would hide GitPython.
    if not sys.flags.safe_path:
        del sys.path[0]
    start()
