"""A GUI's side of a protocol, in this process."""

import queue


class Dialogue:
    def __init__(self, kind, model, **options):
        self.lines = queue.SimpleQueue()
        self.session = kind(lambda text: [self.lines.put(line) for line in text.split("\n")])
        for name, value in {"Model": model, "Hash": 16, **options}.items():
            self.session.set_option(name, str(value))

    def tell(self, *lines):
        """Gives what has been answered by the time that the lines have been handled."""
        for line in lines:
            self.session.handle(line)
        return [self.lines.get() for _ in range(self.lines.qsize())]

    def until(self, start, *lines):
        for line in lines:
            self.session.handle(line)
        answers = [self.lines.get(timeout=60)]
        while not answers[-1].startswith(start):
            answers.append(self.lines.get(timeout=60))
        return answers
