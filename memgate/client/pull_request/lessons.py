"""Each lesson goes to one place for each connected client, in the form that this client reads."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence

from memgate import limits
from memgate.checks.portable.globs import spell_out
from memgate.client.connect.loaded import own_files
from memgate.client.markdown_copy.block import with_block
from memgate.client.pull_request.markdown import code, for_agents
from memgate.client.pull_request.tree import Tree
from memgate.protocol import lesson_files as files
from memgate.protocol.lesson_files import AGENTS_MD, BEGIN, END, PREFIX, SCOPED, WITHOUT_AGENTS_MD
from memgate.protocol.repository_export import ExportedLesson

Lessons = Sequence[ExportedLesson]
TITLE = "## Approved lessons"
POINTER_CHARACTERS = 600


def places(tree: Tree) -> dict[str, list[str]]:
    """The files that hold each mark."""
    found = defaultdict(list)
    starts = {tree.resolve(path): path for path in reversed(_start_files(tree))}
    for path in sorted([*starts.values(), *_generated(tree)]):
        for mark in files.marks_in(tree.text(path) or ""):
            found[mark].append(path)
    return dict(found)


def write(tree: Tree, lessons: Lessons, clients: Sequence[str]) -> None:
    standing = [lesson for lesson in lessons if lesson.standing]
    scoped = [lesson for lesson in lessons if not lesson.standing and _patterns(lesson.paths)]
    wanted = {
        _scoped_path(client, globs): _front_matter(client, _patterns(globs)) + _file(group)
        for client in clients
        if client in SCOPED
        for globs, group in _by_paths(scoped).items()
    }
    for_all = _sections(standing)
    if scoped and not (clients and set(clients) <= SCOPED.keys()):
        # In AGENTS.md they are sure to be read, but a client with files of its own would get them twice.
        if not wanted and sum(lesson.tokens for lesson in scoped) <= limits.STANDING_TOKENS:
            for_all = _sections([*standing, *scoped])
        else:
            wanted[files.POINTED_AT] = _file(scoped)
            for_all.insert(0, _pointer(scoped))
    for path in _generated(tree):
        if path not in wanted:
            rest = with_block(tree.text(path) or "", "", path)
            tree.write(path, _encoded(rest) if _without_front_matter(rest).strip() else None)
    for path, text in wanted.items():
        old = tree.text(path) or ""
        has_more = _without_front_matter(with_block(old, "", path)).strip()
        _write(tree, path, with_block(old, text[text.index(BEGIN) :].rstrip(), path) if has_more else text)
    _write_start_files(tree, for_all, _sections(standing), clients)


def _write_start_files(tree: Tree, for_all: list[str], standing: list[str], clients: Sequence[str]) -> None:
    wanted = {AGENTS_MD: for_all}
    for client in (client for client in WITHOUT_AGENTS_MD if client in clients):
        sections, own = standing if client in SCOPED else for_all, own_files(client, tree.text)
        texts = {path: text for path in own if (text := tree.text(path)) is not None}
        is_agents_md = tree.resolve(AGENTS_MD) in map(tree.resolve, own)
        if is_agents_md or any(files.imports_agents_md(*each) for each in texts.items()):
            continue
        if texts:  # importing AGENTS.md would give it all the rest of that file too
            wanted[next(iter(texts))] = sections
        elif sections:
            tree.write(own[0], f"@{AGENTS_MD}\n".encode())
    blocks = {tree.resolve(path): sections for path, sections in wanted.items()}
    for path in _start_files(tree):
        old, sections = tree.text(path) or "", blocks.get(tree.resolve(path), [])
        if sections or BEGIN in old:  # an empty block keeps its place in the file
            _write(tree, path, with_block(old, _block(sections), path))


def _start_files(tree: Tree) -> list[str]:
    own = (path for client in WITHOUT_AGENTS_MD for path in own_files(client, tree.text))
    return list(dict.fromkeys([AGENTS_MD, *own, "GEMINI.md"]))


def _generated(tree: Tree) -> list[str]:
    paths = [
        f"{folder}/{name}"
        for folder, ending in SCOPED.values()
        for name in tree.under(folder, PREFIX)
        if name.endswith(ending)
    ]
    return [path for path in [*paths, files.POINTED_AT] if BEGIN in (tree.text(path) or "")]


def _write(tree: Tree, path: str, text: str) -> None:
    """What a formatter has only restyled stays. A mark changes with any edit of its lesson."""
    words = re.compile(r"`[^`\n]*`|[^\W_]+").findall
    if words(text) != words(tree.text(path) or ""):
        tree.write(path, _encoded(text))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _without_front_matter(text: str) -> str:
    return re.sub(r"(?s)\A\ufeff?---[\r\n].*?[\r\n]---", "", text)


def _by_paths(lessons: Lessons) -> dict[tuple[str, ...], list[ExportedLesson]]:
    groups = defaultdict(list)
    for lesson in lessons:
        groups[tuple(lesson.paths)].append(lesson)
    return dict(sorted(groups.items()))


def _sections(lessons: Lessons) -> list[str]:
    sections = []
    for globs, group in _by_paths(lessons).items():
        sections += [files.PATHS_HEADING + _listed(globs)] * bool(globs)
        sections.append("\n".join(map(_item, group)))
    return sections


def _listed(globs: Sequence[str]) -> str:
    named = (f"except {code(glob[1:])}" if glob.startswith("!") else code(glob) for glob in globs)
    return ", ".join(named).replace("<!--", "&lt;!--")


def _item(lesson: ExportedLesson) -> str:
    text = for_agents(lesson.text)
    gap = "\n" if "\n" in text else " "
    item = f"- {text}{gap}<!-- {files.mark(lesson.id, lesson.text)} -->"
    return re.sub(r"\n(?!\n)", "\n  ", item)


def _block(sections: list[str]) -> str:
    return "\n\n".join([BEGIN, *[TITLE] * bool(sections), *sections, END])


def _file(lessons: Lessons) -> str:
    return _block(_sections(lessons)) + "\n"


def _pointer(lessons: Lessons) -> str:
    globs = _listed(sorted({glob for each in lessons for glob in each.paths if not glob.startswith("!")}))
    which = f"a file in {globs}" if len(globs) <= POINTER_CHARACTERS else "any file"
    return (
        f"Codex, Gemini CLI and other agents that load no rules by path: before you first change {which}, "
        f"run `cat {files.POINTED_AT}`."
    )


def _patterns(globs: Sequence[str]) -> list[str]:
    """As every client reads them. None takes exceptions or escapes, so an awkward character is `?`."""
    patterns = (each for glob in globs if not glob.startswith("!") for each in spell_out(glob))
    awkward = r"\[\[\]|[^\w*?/.\[\]!@+$=~-]|^[!@]|-(?=--)"
    return list(dict.fromkeys(re.sub(awkward, "?", pattern) for pattern in patterns))


def _scoped_path(client: str, globs: Sequence[str]) -> str:
    folder, ending = SCOPED[client]
    words = "-".join(re.findall("[a-z0-9]+", globs[0].lower()))[:40].strip("-") or "files"
    return f"{folder}/{PREFIX}{words}-{zlib.crc32(repr(list(globs)).encode()):08x}{ending}"


def _front_matter(client: str, patterns: list[str]) -> str:
    fields = {
        "claude-code": "paths:" + "".join(f'\n  - "{pattern}"' for pattern in patterns),
        "cursor": f"globs: {','.join(patterns)}\nalwaysApply: false",  # not YAML: quotes would be kept
        "copilot": f'applyTo: "{",".join(patterns)}"',
    }
    return f"---\n{fields[client]}\n---\n\n"
