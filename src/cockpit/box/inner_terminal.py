"""Runs a program on a terminal that exists only inside its box, so that it can never type into the operator's.

It is run as a script, with the program as its arguments. Each line of its input is `keys HEX` or `size ROWS COLUMNS`.
"""

import contextlib
import os
import pty
import sys
import termios
import threading


def main(argv: list[str]) -> int:
    size = sys.stdin.buffer.readline()
    child, terminal = pty.fork()
    if child == 0:
        _obey(size, 0)
        try:
            os.execvp(argv[0], argv)
        except OSError as error:
            print(f"{argv[0]}: {error.strerror}", flush=True)
            os._exit(127)
    threading.Thread(target=_copy_input, args=[terminal], daemon=True).start()
    painter = threading.Thread(target=_copy_output, args=[terminal], daemon=True)
    painter.start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    painter.join(0.5)  # A job that was left in the background may keep the terminal open.
    return status if status >= 0 else 128 - status


def _copy_input(terminal: int) -> None:
    for line in sys.stdin.buffer:
        _obey(line, terminal)


def _obey(line: bytes, terminal: int) -> None:
    kind, *values = line.decode().split()
    if kind == "size":
        termios.tcsetwinsize(terminal, (int(values[0]), int(values[1])))
    else:
        os.write(terminal, bytes.fromhex(values[0]))


def _copy_output(terminal: int) -> None:
    with contextlib.suppress(OSError):  # Linux reports the end of a terminal as an error.
        while data := os.read(terminal, 1 << 16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))  # A usual exit would wait for the thread that reads the input.
