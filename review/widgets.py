"""Writes a card's fields as Django does, without the template that it runs for each attribute and option."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

from django.forms.renderers import DjangoTemplates
from django.http import HttpRequest

Widget = Mapping[str, Any]  # as `django.forms.Widget.get_context` describes it


def _text(value: object) -> str:
    return escape("" if value is None else str(value))


def _attributes(**attributes: object) -> str:
    given = ((name, value) for name, value in attributes.items() if value is not None and value is not False)
    return "".join(f" {name}" if value is True else f' {name}="{_text(value)}"' for name, value in given)


def _input(widget: Widget) -> str:
    own = _attributes(type=widget["type"], name=widget["name"], value=widget["value"])
    return f"<input{own}{_attributes(**widget['attrs'])}>"


def _textarea(widget: Widget) -> str:
    attributes = _attributes(name=widget["name"], **widget["attrs"])
    return f"<textarea{attributes}>\n{_text(widget['value'])}</textarea>"  # browsers drop a first line break


def _select(widget: Widget) -> str:
    options = "".join(
        f"<option{_attributes(value=option['value'], **option['attrs'])}>{_text(option['label'])}</option>"
        for _, group, _ in widget["optgroups"]
        for option in group
    )
    return f"<select{_attributes(name=widget['name'], **widget['attrs'])}>{options}</select>"


_WRITERS: dict[str, Callable[[Widget], str]] = {
    "django/forms/widgets/text.html": _input,
    "django/forms/widgets/textarea.html": _textarea,
    "django/forms/widgets/select.html": _select,
}


class Renderer(DjangoTemplates):
    def render(self, template_name: str, context: dict[str, Any], request: HttpRequest | None = None) -> str:
        write = _WRITERS.get(template_name)
        return write(context["widget"]) if write else super().render(template_name, context, request)
