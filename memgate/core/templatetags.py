"""Tags and filters that every template has."""

import re
from datetime import datetime
from typing import Any

from django import template
from django.template import Context
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from memgate.text import diff as diffs
from memgate.text import render
from memgate.text.screen import reveal

register = template.Library()
register.filter("reveal", reveal)


@register.simple_tag(takes_context=True)
def project_url(context: Context, view: str, **kwargs: Any) -> str:
    return reverse(view, kwargs={"project": context["project"].slug, **kwargs})


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(render.markdown(reveal(text)))


@register.filter
def lesson(text: str) -> SafeString:
    """Exactly the characters that agents will get, with `code` set apart and hidden ones shown."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(reveal(text))))


@register.filter
def age(moment: datetime) -> str:
    seconds = abs((timezone.now() - moment).total_seconds())
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if count := int(seconds // size):
            return f"{count} {unit}{'s' if count > 1 else ''}"
    return f"{int(seconds)} s"


@register.filter
def ago(moment: datetime) -> SafeString:
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{} ago</time>', moment.isoformat(), exact, age(moment))


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ")


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.inclusion_tag("partials/diff.html")
def diff(old: str, new: str) -> dict[str, Any]:
    return {"blocks": diffs.folded(diffs.lines(reveal(old), reveal(new)))}


@register.inclusion_tag("partials/diff_pieces.html")
def word_diff(old: str, new: str) -> dict[str, Any]:
    return {"pieces": diffs.words(reveal(old), reveal(new))}
