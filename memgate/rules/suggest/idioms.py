"""Language constructs that people ban by name, and that no plain pattern spells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memgate.rules.suggest.drafts import Draft


@dataclass(frozen=True)
class Idiom:
    name: str
    language: str
    words: str
    matchers: tuple[str | dict[str, Any], ...]  # patterns, or ast-grep rules
    violation: str
    near_miss: str
    opposite: str = ""  # asking for this bans the construct
    telling: bool = False  # the words alone give the language away

    def draft(self) -> Draft:
        checks = [
            {"kind": "code", "language": self.language, "pattern" if isinstance(each, str) else "rule": each}
            for each in self.matchers
        ]
        check = checks[0] if len(checks) == 1 else {"kind": "any_of", "checks": checks}
        return Draft(self.name, check, [self.violation], [self.near_miss])


def _node(kind: str, regex: str = "", **more: Any) -> tuple[dict[str, Any]]:
    return ({"kind": kind, **({"regex": regex} if regex else {}), **more},)


_CHAINING = r"optional[- ]chain|\?\.(?:\W|$)|可选链"
_CHAINS = ("$A?.$B", "$A?.[$B]", "$A?.($$$)")
_WILDCARD = r"(?:wildcard|star|glob) imports?|(?:from \S+ )?import \*|通配符?导入"
_RELATIVE = r"relative (?:path )?imports?|相对(?:路径)?(?:导入|引入|引用)"
_ABSOLUTE = r"absolute imports?|绝对(?:路径)?导入"
_INLINE = (
    r"(?:inline|dynamic|local|lazy|function-level) imports?|imports? (?:inside"
    r"|within|in) (?:a )?func|动态导入"
)
_TOP_LEVEL = r"top-level imports?|imports (?:\w+ ){0,3}at the top"
_NODE_MODULES = (
    "assert|buffer|child_process|crypto|events|fs|http|https|net|os|path|process|stream|url|util|zlib"
)
_IN_FUNCTION = {"kind": "function_definition", "stopBy": "end"}

# fmt: off
IDIOMS = (
    Idiom("optional chaining", "vue", _CHAINING, _CHAINS,
          "<template><p>{{ user?.name }}</p></template>",
          "<template><p>{{ user && user.name }}</p></template>\n<script>const name = user?.name</script>"),
    Idiom("nullish coalescing", "vue", r"nullish|\?\?|空值合并", ("$A ?? $B",),
          "<template><p>{{ a ?? b }}</p></template>", "<template><p>{{ a || b }}</p></template>"),
    Idiom("optional chaining", "javascript", _CHAINING, _CHAINS, "user?.name;", "user && user.name;",
          telling=True),
    Idiom("any", "typescript", r"(?:as |: ?)?any(?: types?\b| ?类型|\s*$|\s*[^\w\s]| (?:in|unless|or|and)\b)",
          _node("predefined_type", "^any$"), "let value: any;", "let value: unknown;", telling=True),
    Idiom("non-null assertion", "typescript", r"non-?null assert|非空断言", _node("non_null_expression"),
          "user!.name;", "if (!user) stop();", telling=True),
    Idiom("enum", "typescript", r"(?:const )?enums?\b|枚举", _node("enum_declaration"),
          "enum Size { Small }", 'type Size = "small";'),
    Idiom("namespace", "typescript", r"namespaces?(?:\s*$|[^\w\s]| (?:or|and|in)\b)",
          _node("internal_module"),
          "namespace Sizes { }", "const namespace = 1;"),
    Idiom("type assertion", "typescript", r"type (?:assertion|cast)|as cast|类型断言",
          ({"kind": "as_expression", "not": {"regex": r"\bas const$"}},), "value as User;", "[1] as const;"),
    Idiom("default export", "javascript", r"default exports?|export default|默认导出",
          _node("export_statement", r"^export\s+default\b"), "export default page;", "export { page };",
          opposite=r"named exports?|具名导出|命名导出", telling=True),
    Idiom("var", "javascript", r"var\b", _node("variable_declaration"), "var count = 1;", "let count = 1;"),
    Idiom("let", "javascript", r"let(?: statement|\s*$)", _node("lexical_declaration", r"^let\b"),
          "let count = 1;", "const count = 1;"),
    Idiom("else", "javascript", r"else\b", _node("else_clause"), "if (a) go(); else stop();", "if (a) go();"),
    Idiom("try", "javascript", r"try(?:\W+catch|\s*$)", _node("try_statement"),
          "try { go(); } catch {}", "go();"),
    Idiom("type alias", "typescript", r"type(?: alias|\s*$)", _node("type_alias_declaration", r"=\s*\{"),
          "type Size = { width: number };", "interface Size { width: number }"),
    Idiom("interface", "typescript", r"interfaces?\s*$", _node("interface_declaration"),
          "interface Size { width: number }", "type Size = { width: number };"),
    Idiom("class", "javascript", r"class(?:es)?\s*$", _node("class_declaration"), "class Job {}",
          "const job = {};"),
    Idiom("for in", "javascript", r"for\W+in\b", _node("for_in_statement", r"^for\s*\([^)]*\sin\s"),
          "for (const key in sizes) go();", "for (const size of sizes) go();"),
    Idiom("nested ternary", "javascript", r"nested ternar|嵌套三元",
          _node("ternary_expression", inside={"kind": "ternary_expression"}), "a ? b : c ? d : e;",
          "a ? b : c;"),
    Idiom("unprefixed built-in", "javascript", r"(?!)",
          _node("import_statement", has={"field": "source", "regex": f"^.({_NODE_MODULES})(/\\w+)?.$"}),
          'import fs from "fs";', 'import fs from "node:fs";', opposite=r"node: (?:prefix|protocol|前缀)",
          telling=True),
    Idiom("debugger", "javascript", r"debugger\b", _node("debugger_statement"), "debugger;", "debug();"),
    Idiom("loose equality", "javascript", r"==(?!=)|loose equality", ("$A == $B", "$A != $B"),
          "if (a == b) go();", "if (a === b) go();", opposite=r"===|strict equality"),
    Idiom("require", "javascript", r"require\b|commonjs", ("require($A)",),
          'const fs = require("fs");', 'import fs from "fs";'),
    Idiom("dynamic import", "javascript", rf"{_INLINE}|(?:await )?import\(",
          _node("import", inside={"kind": "call_expression"}),
          'await import("./page.js");', 'import page from "./page.js";', opposite=_TOP_LEVEL),
    Idiom("relative import", "javascript", _RELATIVE,
          _node("import_statement", has={"field": "source", "regex": r"^.\.\.?(/|.$)"}),
          'import page from "../page";', 'import page from "app/page";', opposite=_ABSOLUTE),
    Idiom("namespace import", "javascript", rf"{_WILDCARD}|namespace imports?", _node("namespace_import"),
          'import * as page from "page";', 'import { title } from "page";'),
    Idiom("class component", "javascript", r"class components?|类组件",
          _node("class_heritage", r"extends\s+(React\.)?(Pure)?Component\b"),
          "class Page extends React.Component {}", "class Failure extends Error {}", telling=True),
    Idiom("inline style", "javascript", r"inline styles?|内联样式|行内样式",
          _node("jsx_attribute", "^style="),
          "<p style={{ margin: 0 }} />;", '<p className="tight" />;'),
    Idiom("console", "javascript", r"console(?:\.\*| (?:statements?|calls?|logg?|methods?)|\s*$)",
          ("console.$METHOD($$$)",), 'console.warn("here");', 'logger.warn("here");', telling=True),
    Idiom("empty catch", "javascript", r"empty catch|空的? ?catch",
          _node("catch_clause", r"\{\s*\}$"), "try { go(); } catch {}", "try { go(); } catch { stop(); }"),
    Idiom("lint suppression", "javascript", r"(?:eslint|lint)[- ](?:disable|ignore|suppress)\w* comments?",
          _node("comment", r"(eslint|oxlint)-disable|biome-ignore"),
          "// eslint-disable-next-line", "// lint"),
    Idiom("wildcard import", "python", _WILDCARD, _node("wildcard_import"),
          "from shop import *", "from shop import order"),
    Idiom("relative import", "python", _RELATIVE, _node("relative_import"),
          "from . import order", "from shop import order", opposite=_ABSOLUTE),
    Idiom("inline import", "python", _INLINE,
          (*_node("import_statement", inside=_IN_FUNCTION),
          *_node("import_from_statement", inside=_IN_FUNCTION)),
          "def load():\n    import json", "import json", opposite=_TOP_LEVEL),
    Idiom("bare except", "python", r"bare except|except:|裸的? ?except", _node("except_clause",
          r"^except\s*:"),
          "try:\n    go()\nexcept:\n    pass", "try:\n    go()\nexcept OSError:\n    pass", telling=True),
    Idiom("broad except", "python", r"except Exception|(?:catch )?(?:broad|blanket|generic) except",
          _node("except_clause", r"^except\s*((Base)?Exception\b|:)"),
          "try:\n    go()\nexcept Exception:\n    pass", "try:\n    go()\nexcept OSError:\n    pass"),
    Idiom("mutable default", "python", r"mutable default|可变(?:对象作为?)?默认",
          ({"any": [{"kind": kind} for kind in ("default_parameter", "typed_default_parameter")],
            "has": {"field": "value", "any": [{"kind": kind} for kind in ("list", "dictionary", "set")]}},),
          "def add(items=[]): ...", "def add(items=None): ...", telling=True),
    Idiom("global", "python", r"global(?: (?:statement|keyword)|\s*$)", _node("global_statement"),
          "global count", "global_count = 1"),
    Idiom("assert", "python", r"assert(?: statement|\s*$| (?:in|for)\b)", _node("assert_statement"),
          "assert ready", "assert_ready()"),
    Idiom("print", "python", r"print(?: statement| call|\s*$| (?:in|for)\b)", ("print($$$)",),
          'print("here")', 'logger.info("here")'),
    Idiom("unsafe", "rust", r"unsafe\b", _node("unsafe_block"), "fn f() { unsafe { go() } }",
          "fn f() { go() }"),
    Idiom("wildcard import", "rust", _WILDCARD, _node("use_wildcard"), "use shop::*;", "use shop::Order;"),
    Idiom("wildcard import", "java", _WILDCARD, _node("import_declaration", r"\*\s*;"),
          "import java.util.*;", "import java.util.List;"),
    Idiom("empty interface", "go", r"interface\{\}|empty interface", _node("interface_type",
          r"^interface\s*\{\s*\}$"),
          "var value interface{}", "var value any", telling=True),
    Idiom("init function", "go", r"init(?:\(\)| func)", _node("function_declaration", r"^func init\("),
          "func init() {}", "func initialise() {}"),
    Idiom("dot import", "go", r"dot imports?", _node("import_spec", r"^\."),
          'import . "fmt"', 'import "fmt"', telling=True),
)
# fmt: on

_LIST_SEPARATOR = re.compile(r",? (?:and|or|nor) |, |、|或者?|和")
_LEAD = r"""(?ix)[\s:：]*(?:(?:ever|use|using|write|writing|add|leave|introduce|commit|support|the|a|an
    |typescript|ts|explicit|raw|plain|react|new)\b\s*|(?:使用|用|写|出现|支持
    |在[^，]{1,30}?[中里内下])\s*)*+"""


def named_in(words: str, language: str | None) -> Iterator[Idiom]:
    """The constructs that a ban's words open with, and those listed straight after them."""
    for start in (0, *(separator.end() for separator in _LIST_SEPARATOR.finditer(words))):
        named = [idiom for idiom in _of(language) if re.match(f"{_LEAD}(?-x:{idiom.words})", words[start:])]
        if not named:
            return
        yield from named


def ruled_out_by(request: str, language: str | None) -> Iterator[Idiom]:
    for idiom in _of(language):
        if idiom.opposite and re.match(f"{_LEAD}(?-x:{idiom.opposite})", request):
            yield idiom


def _of(language: str | None) -> list[Idiom]:
    if language is None:
        return [idiom for idiom in IDIOMS if idiom.telling]
    family = ("javascript", "typescript") if language in ("javascript", "typescript") else (language,)
    return [idiom for idiom in IDIOMS if idiom.language in family]
