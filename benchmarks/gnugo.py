"""A bare GTP connection, for GNU Go as referee and for our engine as a GUI would drive it."""

import subprocess

GNUGO = ["gnugo", "--mode", "gtp", "--chinese-rules", "--positional-superko"]


class Gtp:
    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, line: str) -> str:
        print(line, file=self._process.stdin, flush=True)
        reply = "".join(iter(lambda: self._process.stdout.readline().strip("\n") + " ", " "))
        if not reply.startswith("="):
            raise ValueError(f"{line}: {reply or 'no answer'}")
        return reply[1:].strip()

    def close(self) -> None:
        self._process.communicate("quit\n")
