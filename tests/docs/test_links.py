import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def get_anchors(page):
    """Return GitHub's heading anchors: lower case, no punctuation, hyphens for spaces."""
    return {
        re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-")
        for opening, title in pairwise(parse_page(page))
        if opening.type == "heading_open"
    }


def find_broken_links(page):
    inline_tokens = [child for token in parse_page(page) for child in token.children or ()]
    links = (token.attrGet("href") or token.attrGet("src") for token in inline_tokens)
    for link in filter(None, links):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if not url.scheme and (
            not target.exists() or (url.fragment and unquote(url.fragment) not in get_anchors(target))
        ):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    assert list(find_broken_links(page)) == []


def test_missing_files_and_anchors_are_reported(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n\n```sh\n# d\n```\n\n[1](#a-b-c) [2](page.md#d) ![3](missing.png) [4](https://example.org/#e)"
    )
    assert list(find_broken_links(page)) == ["page.md#d", "missing.png"]
