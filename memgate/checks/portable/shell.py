"""Split a shell line into the simple commands that it would run. Nothing is expanded or executed."""

from __future__ import annotations


class Simple:
    """One simple command: its words, the files that it redirects to, and text fed to its input."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.targets: list[str] = []
        self.stdin = ""
        self.piped_from: Simple | None = None
        self.subshells: tuple[int, ...] = ()


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.found: list[Simple] = []
        self.heredocs: list[tuple[Simple, str, bool]] = []
        self.subshells: tuple[int, ...] = ()

    def commands(self, closer: str = "") -> None:
        text, current = self.text, Simple()
        while self.at < len(text):
            char = text[self.at]
            if char in " \t\r":
                self.at += 1
            elif text.startswith("\\\n", self.at):
                self.at += 2
            elif char == "#":
                self.at = self._find("\n")
            elif char == closer:
                self.at += 1
                break
            elif char == "(" or text.startswith(("<(", ">("), self.at):
                self._subshell(1 if char == "(" else 2, ")")
            elif char in "<>" or text.startswith("&>", self.at):
                self._redirect(current, closer)
            elif char in ";&|)\n":
                current = self._separator(current)
            else:
                word = self._word(closer)
                if not (word.isdigit() and text.startswith(("<", ">"), self.at)):
                    current.words.append(word)
        self._keep(current)

    def _find(self, needle: str) -> int:
        index = self.text.find(needle, self.at)
        return len(self.text) if index < 0 else index

    def _keep(self, command: Simple) -> None:
        if command.words or command.targets:
            command.subshells = self.subshells
            self.found.append(command)

    def _separator(self, finished: Simple) -> Simple:
        self._keep(finished)
        following, char = Simple(), self.text[self.at]
        doubled = self.text.startswith(("||", "&&"), self.at)
        self.at += 2 if doubled else 1
        if char == "|" and not doubled:
            following.piped_from = finished
        elif char == "\n":
            self._heredoc_bodies()
        return following

    def _subshell(self, opener_length: int, closer: str) -> None:
        outer = self.subshells
        self.subshells = (*outer, self.at)
        self.at += opener_length
        self.commands(closer)
        self.subshells = outer

    def _redirect(self, command: Simple, closer: str) -> None:
        operators = ("<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", ">|", "<", ">")
        operator = next(each for each in operators if self.text.startswith(each, self.at))
        self.at += len(operator)
        while self.text.startswith((" ", "\t"), self.at):
            self.at += 1
        start = self.at
        word = self._word(closer)
        if operator == "<<<":
            command.stdin = word
        elif operator.startswith("<<"):
            self.heredocs.append((command, word, self.text[start : self.at] == word))
        elif ">" in operator and word and not (operator == ">&" and (word.isdigit() or word == "-")):
            command.targets.append(word)

    def _heredoc_bodies(self) -> None:
        pending, self.heredocs = self.heredocs, []
        for command, delimiter, expands in pending:
            lines = []
            while self.at < len(self.text):
                end = self._find("\n")
                line, self.at = self.text[self.at : end], end + 1
                if line.strip() == delimiter:
                    break
                lines.append(line)
            command.stdin = "\n".join(lines) + "\n"
            if expands and ("$(" in command.stdin or "`" in command.stdin):
                body = _Scanner(command.stdin)
                body._quoted("")
                self.found += body.found

    def _substitution(self) -> bool:
        if self.text.startswith("$(", self.at):
            self._subshell(2, ")")
        elif self.text[self.at] == "`":
            self._subshell(1, "`")
        else:
            return False
        return True

    def _word(self, closer: str) -> str:
        text, parts = self.text, []
        while self.at < len(text):
            char = text[self.at]
            if char == "(" and text[self.at - 1] == "=":  # an array's items are data
                self.at = self._find(")") + 1
            elif char in " \t\r\n;&|()<>" or char == closer:
                break
            elif char == "\\":
                parts.append(text[self.at + 1 : self.at + 2].strip("\n"))
                self.at += 2
            elif char == "'":
                self.at += 1
                end = self._find("'")
                parts.append(text[self.at : end])
                self.at = end + 1
            elif char == '"' or text.startswith("$'", self.at):
                self.at += 1 if char == '"' else 2
                parts.append(self._quoted(text[self.at - 1]))
            elif self._substitution():
                parts.append("$()")
            else:
                parts.append(char)
                self.at += 1
        return "".join(parts)

    def _quoted(self, quote: str) -> str:
        text, parts = self.text, []
        while self.at < len(text) and text[self.at] != quote:
            if text[self.at] == "\\" and text[self.at + 1 : self.at + 2] in (quote, "$", "`", "\\", "\n"):
                parts.append(text[self.at + 1 : self.at + 2].strip("\n"))
                self.at += 2
            elif quote != "'" and self._substitution():
                parts.append("$()")
            else:
                parts.append(text[self.at])
                self.at += 1
        self.at += 1
        return "".join(parts)


def simple_commands(line: str) -> list[Simple]:
    scanner = _Scanner(line.replace("\r\n", "\n"))
    try:
        scanner.commands()
    except RecursionError:  # hundreds of open brackets: judge what came before them
        return scanner.found
    return scanner.found
