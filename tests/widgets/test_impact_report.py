"""The report of ``causalprism impacts --report``."""

from html.parser import HTMLParser

import causalprism as cp
from causalprism.cli import main
from causalprism_widgets import impact_report

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.words += data.split()


def test_the_report_is_one_offline_file_in_which_names_stay_text(tmp_path):
    diary = cp.Story(days=14, noise=0).simulate()
    diary.rename(columns={"meal": SCRIPT, "glucose": "=1+1"}).to_csv(tmp_path / "a&b.csv")
    options = ["--window", "15:30min", "--window", "3:8", "--report", str(tmp_path / "r.html")]
    causes = ["--cause", SCRIPT, "--cause", "dose", "--cause", "run"]
    assert main(["impacts", str(tmp_path / "a&b.csv"), *options, *causes]) == 0

    page = Page((tmp_path / "r.html").read_text("utf-8"))
    text, tags = " ".join(page.words), [tag for tag, _ in page.tags]
    assert f"version {cp.__version__}" in text
    assert "Series a&b.csv" in text
    assert "Windows 15–30 min and 45 min–2 h" in text
    assert f"{SCRIPT} 45 min–2 h =1+1 45 45 to 45" in text
    assert "times are used" in text
    assert (tags.count("script"), tags.count("cp-plot"), tags.count("cp-graph")) == (2, 6, 1)
    assert {a.get("src") or a.get("href") for _, a in page.tags} == {None, "data:,"}
    assert not any("<script" in a.get("data-figure", "") for _, a in page.tags)


def test_a_result_alone_is_enough_for_a_report():
    words = " ".join(Page(impact_report(cp.Story().solve("paper"))).words)
    assert "given in Python" in words
    assert "False discovery rate" in words
