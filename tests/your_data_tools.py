"""Using the Your data panel without a browser."""

from bs4 import BeautifulSoup

import causalprism as cp
from causalprism_widgets import YourData


def csv(name, frame):
    return cp.Upload(name, frame.to_csv(index=False).encode())


def run(panel):
    panel.act("run")
    panel.job.wait()
    assert panel.notice.get("kind") != "error", panel.notice
    return panel.result


def page(panel):
    return BeautifulSoup(panel.html, "html.parser")


def saved(panel, ending):
    offered = []
    panel.offer = offered.append
    panel.act("save", ending=ending)
    panel.saving.wait()
    return offered[0].data


def solved_sample(layout):
    panel = YourData()
    panel.act("sample", layout=layout)
    panel.job.wait()
    return panel
