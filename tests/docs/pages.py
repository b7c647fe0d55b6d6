"""The manual's pages, parsed."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Snippet:
    language: str
    text: str
    file: str | None
    """Its name, if the sentence before it ends with one, as in: Save this as `my.rules`:"""


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def snippets(page):
    sentence = ""
    for token in _tokens(page):
        if token.type in ("fence", "code_block"):
            named = re.search(r"`([\w/.-]+\.\w+)`:$", sentence)
            yield Snippet(token.info, token.content, named and named[1])
        if token.content:
            sentence = token.content


def _within_lines(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def code_spans(page):
    return [one.content for one in _within_lines(page) if one.type == "code_inline"]


def links(page):
    pictures = re.findall(r'<img src="(.*?)"', page.read_text("utf-8"))
    return pictures + [
        link for one in _within_lines(page) if (link := one.attrGet("href") or one.attrGet("src"))
    ]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
