"""Where a memory stands in the tree. A name ending in / is a folder, and one starting with @ is a person."""

import re
from itertools import takewhile

from memgate.memory.models import Memory
from memgate.text.tokenise import query_terms

OTHER = "other"
# A fixed vocabulary, so that a topic keeps its name as memories come and go. Ties go to the earlier one.
_SUBJECTS = {
    "testing": "test pytest jest vitest playwright fixture mock flaky coverage assertion e2e 测试 用例 断言",
    "dependencies": "dependency package install npm pnpm yarn pip uv poetry cargo lockfile 依赖 安装",
    "database": "database migration sql postgres postgresql mysql sqlite redis query orm 数据库 迁移 索引",
    "releases": "deploy deployment release ci docker kubernetes staging rollback changelog 部署 发布 上线",
    "building": "build compile compiler bundle webpack vite makefile generated codegen 构建 编译 打包",
    "git": "git commit branch rebase merge pr push 提交 分支 合并",
    "security": "security secret password auth authentication permission credential 安全 密钥 权限 密码",
    "api": "api endpoint http request response webhook graphql sdk retry 接口 请求 回调",
    "frontend": "frontend css component template react vue browser ui 前端 组件 页面 模板",
    "code style": "style lint eslint ruff prettier naming indent comment docstring 命名 风格 注释",
    "configuration": "config configuration environment env port proxy 配置 环境",
    "documentation": "docs documentation readme 文档",
}
_TERMS = {subject: frozenset(query_terms(words)) for subject, words in _SUBJECTS.items()}


def topics_of(memory: Memory) -> set[str]:
    """Its tags, or else its subject; its folders; and for a preference, its owner."""
    folders = {folder for glob in memory.paths if (folder := _folder(glob))}
    tags = {name for tag in memory.tags if (name := " ".join(tag.casefold().split()).strip("@/ "))}
    topics = folders | (tags or {_subject(memory.text)})
    if memory.kind == "preference" and memory.owner:
        topics.add(f"@{memory.owner.get_username()}")
    return topics - {OTHER} or topics


def is_under(name: str, folder: str) -> bool:
    return folder.endswith("/") and name.endswith("/") and name != folder and name.startswith(folder)


def _subject(text: str) -> str:
    terms = set(query_terms(text))
    best = max(_TERMS, key=lambda subject: len(terms & _TERMS[subject]))
    return best if terms & _TERMS[best] else OTHER


def _folder(glob: str) -> str:
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    fixed = list(takewhile(lambda part: not re.search(r"[*?\[{!]", part), parts))
    if fixed and fixed == parts and "." in fixed[-1] and not glob.endswith("/"):
        fixed.pop()  # a file's name
    return "".join(f"{part}/" for part in fixed)
