"""Markdown to HTML that is safe to show: raw HTML stays text, and no image is loaded."""

import bleach
from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_BLOCKS = {"blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "li", "ol", "p", "pre", "ul"}
_TABLES = {"table", "tbody", "td", "th", "thead", "tr"}
_INLINE = {"a", "br", "code", "em", "s", "strong"}
_PAGE_HEADING_LEVELS = 2


def markdown(text: str) -> str:
    tokens = _PARSER.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + _PAGE_HEADING_LEVELS, 6)}"
    return bleach.clean(
        _PARSER.renderer.render(tokens, _PARSER.options, {}),
        tags=_BLOCKS | _TABLES | _INLINE,
        attributes={"a": ["href"], "ol": ["start"]},
        protocols={"http", "https", "mailto"},
    )
