"""What a bot prints, names and raises stays text in every file of its sign-off."""

import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

MARKUP = "</pre><img id=planted src=x>]]>[a](b)\x1b[2J"
SOURCE = f"""
    text = {MARKUP!r}
    order = dict(symbol="ACME", qty=300, side="buy", type="market", time_in_force="day")
    print(text)
    api.call("/v2/orders", order | dict(client_order_id=text[:-4]))
    for wrong in (dict(symbol=text), dict(type=text), dict(client_order_id=text[:-4])):
        try:
            api.call("/v2/orders", order | wrong)
        except OSError as error:
            print(error.read().decode())
    time.sleep(3600)
    raise RuntimeError(text)
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_it_stays_text(bot, cli):
    bot(SOURCE, "--dry-run")
    flags = ("--only", "half-day", "--seeds", 1, "--symbols", "ACME", "--every", "1h")
    done = cli("signoff", "--agent", f"alpaca:{sys.executable} bot.py", *flags, "--out", "signed")
    assert done.status == 1 and "\x1b[2J" not in done.out + done.err
    pages = {path.name: Page(path) for path in Path("signed").glob("*.html")}
    assert not any("img" in page.tags for page in pages.values())
    for name in ("signoff.html", "half-day-seed1.html"):
        assert "<img id=planted" in pages[name].text
    for path in Path("signed").glob("*.xml"):
        assert not list(ElementTree.parse(path).iter("img"))
    for path in Path("signed").glob("*.md"):
        outside_code = re.sub(r"(?s)(`+).*?\1", "", path.read_text(encoding="utf-8"))
        assert not re.search(r"(?<!\\)(<img|\[a\]\(b\))", outside_code)
