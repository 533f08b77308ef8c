import gc


def start() -> None:
    # Imports make many objects and no garbage, and every fire is a new process that pays for them.
    gc.set_threshold(50_000)
    from cockpit.cli import main

    try:
        main()
    finally:
        gc.freeze()  # nor is a last collection of any use


if __name__ == "__main__":
    start()
