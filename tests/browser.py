"""Opens a report in Chromium, at a phone's width and printed, and says what a reader would miss."""

import html
import json
import re
import shutil
import subprocess
from collections import Counter

import pytest

PHONE_PIXELS = 360
MEASURE = """
const frame = document.querySelector("iframe");
frame.onload = () => {
  const page = frame.contentDocument;
  const outside = [...page.querySelectorAll("td, th, img, p, h1, h2, h3, kbd")].filter(one => {
    const box = one.getBoundingClientRect();
    const is_hidden = !one.checkVisibility() || one.scrollWidth > one.clientWidth + 1;
    return is_hidden || box.left < 0 || box.right > page.documentElement.clientWidth;
  });
  const texts = elements => [...elements].map(one => one.innerText || one.outerHTML.slice(0, 40));
  const numbers = [...page.querySelectorAll("td.number")].map(one => one.innerText);
  document.body.innerText = JSON.stringify({outside: texts(outside), numbers});
};
"""


def _chromium(page, *options):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    offline = ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND")
    words = [program, "--headless", "--no-sandbox", *offline, f"--user-data-dir={page.parent / 'profile'}"]
    return subprocess.run(
        [*words, *options, page.as_uri()], capture_output=True, check=True, timeout=120
    ).stdout


def assert_every_score_is_in_view(report):
    """Returns the text of each printed page."""
    from pypdf import PdfReader

    phone = report.with_name("phone.html")
    source = html.escape(report.read_text(encoding="utf-8"))
    frame = f'<iframe style="width: {PHONE_PIXELS}px; border: 0" srcdoc="{source}"></iframe>'
    phone.write_text(f'<meta charset="utf-8">{frame}<script>{MEASURE}</script>', encoding="utf-8")
    body = re.search(r"<body>(.*)</body>", _chromium(phone, "--dump-dom").decode(), re.S)[1]
    seen = json.loads(html.unescape(body))
    assert seen["outside"] == []
    assert len(seen["numbers"]) > 10

    _chromium(report, f"--print-to-pdf={report.with_suffix('.pdf')}", "--no-pdf-header-footer")
    pages = [page.extract_text() for page in PdfReader(report.with_suffix(".pdf")).pages]
    assert Counter(" ".join(seen["numbers"]).split()) - Counter(" ".join(pages).split()) == Counter()
    return pages
