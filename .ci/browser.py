"""Loads a page of `unspiral verify --report` in Chromium, and checks what is rendered.

usage: browser.py PAGE.html REPORT.json, where both come from one run.
The check is then shown broken copies of the page, and must reject each.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

SUCCESSES = {"proved", "certified", "tested", "refuted"}
VIEWS = {"desktop": 1280, "phone": 360, "print": 700}
# Each replaces a part of a sound page.
BREAKS = {
    "a hidden verdict": ("</style>", "#verdict { display: none }</style>"),
    "another verdict": ("<h1>", "<h1>Not "),
    "a lost check": ("</style>", ".checks tbody tr:first-child { display: none }</style>"),
    "a wrong bar": ('class="bar" width="', 'class="bar" width="50%" data-was="'),
    "a wide table": ("</style>", "table { min-width: 600px }</style>"),
    "a squashed figure": ("</style>", "figure svg { width: 90px; min-width: 0 }</style>"),
    "a clipped label": ('<text x="', '<text dx="-900" x="'),
    "a request": ("</main>", '<img src="absent.png"></main>'),
    "a script": ("</main>", "<script></script></main>"),
}

BARS = """bars => bars.map(bar =>
    bar.getBoundingClientRect().width / bar.ownerSVGElement.getBoundingClientRect().width)"""
# The least size of each figure's type as it is shown, and the labels that pass its edge.
FIGURES = """figures => figures.map(svg => {
    const box = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll('text')];
    const sizes = texts.map(text => text.getAttribute('font-size') * svg.getScreenCTM().a);
    const clipped = texts.filter(text => {
        const own = text.getBoundingClientRect();
        return own.left < box.left || own.right > box.right || own.bottom > box.bottom;
    });
    return [Math.min(...sizes), clipped.map(text => text.textContent)];
})"""


def faults_in_view(page: Page, report: dict[str, Any], width: int) -> list[str]:
    """What is wrong with the page as it is laid out now."""
    checks = report["checks"]
    statuses = {check["status"] for check in checks}
    words = {"failed": "Failed", "inconclusive": "Undecided", "skipped": "Incomplete"}
    word = next((word for status, word in words.items() if status in statuses), "Passed")
    heading = page.locator("h1:visible").all_inner_texts()
    rows = [
        " ".join(row.split()) for row in page.locator(".checks tbody tr:visible").all_inner_texts()
    ]
    lines = [" ".join("{status} {id} {message}".format(**check).split()) for check in checks]
    shares = [c["worst_share"] for c in checks if "worst_share" in c and c["status"] in SUCCESSES]
    bars = page.locator(".bar").evaluate_all(BARS)
    claims = " ".join(page.inner_text("#claims").split())
    figures = page.locator("figure svg:visible").evaluate_all(FIGURES)
    holds = {
        "the verdict": len(heading) == 1 and heading[0].startswith(word),
        "the device": report["device"]["name"] in page.inner_text("#device"),
        "the checks": len(rows) == len(lines) and all(map(str.startswith, rows, lines)),
        "the claims": all("{status} {id}".format(**c) in claims for c in checks if "claim" in c),
        # A bar's width is written to a thousandth, and laid out to a fraction of a pixel.
        "the bars": len(bars) == len(shares) > 0
        and all(abs(bar - share) <= 0.002 for bar, share in zip(bars, shares, strict=True)),
        "the figures": len(figures) == 7 and all(size >= 8 and not cut for size, cut in figures),
        "the width": page.evaluate("document.documentElement.scrollWidth") <= width,
    }
    return [name for name, is_sound in holds.items() if not is_sound]


def faults(browser: Browser, path: Path, report: dict[str, Any]) -> list[str]:
    """What is wrong with the page at `path`, in any view."""
    found: list[str] = []
    page, address = browser.new_page(), path.resolve().as_uri()
    page.on("request", lambda sent: found.extend({sent.url} - {address}))
    page.on("console", lambda message: found.append(message.text))
    page.goto(address)
    if page.locator("script").count():
        found.append("a script")
    for view, width in VIEWS.items():
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="print" if view == "print" else "screen")
        found += [f"{name} ({view})" for name in faults_in_view(page, report, width)]
    page.close()
    return found


def main(path: Path, report: dict[str, Any]) -> None:
    """Exits with the first fault of the page, or of this check."""
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH; install it")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        if found := faults(browser, path, report):
            sys.exit(f"{path} is wrong in: {', '.join(found)}")
        for name, (old, new) in BREAKS.items():
            broken = Path(folder, "broken.html")
            broken.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
            if not (found := faults(browser, broken, report)):
                sys.exit(f"the check passed a page with {name}")
            print(f"rejected {name}: {found[0]}")
    print(f"{path} renders as it should")


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text("utf-8")))
