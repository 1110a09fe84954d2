"""What the plots share. They need matplotlib."""

import json


def read_lines(path):
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def add_line(path, line):
    with path.open("a") as file:
        print(json.dumps(line), file=file)


def panels(count, width=4.5):
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    size = (width * count, 3)
    row = pyplot.subplots(1, count, figsize=size, sharey=True, squeeze=False)[1][0]
    for panel in row:
        panel.grid(alpha=0.3)
    return row


def over_simulations(panel, budgets):
    panel.set(xscale="log", xlabel="Simulations")
    panel.set_xticks(budgets, budgets)
    panel.minorticks_off()


def save(first_panel, label, path):
    first_panel.set_ylabel(label)
    first_panel.legend()
    first_panel.figure.savefig(path, bbox_inches="tight", metadata={"Date": None})
