"""Reading the text formats token by token, with runs of numbers and names taken in bulk."""

import re

from pgm.core.errors import PGMError
from pgm.core.files import encoding_of

C_COMMENTS = r"//[^\n]*+|/\*.*?\*/"
NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"

_STRING = r'"(?:[^"\\]|\\.)*+"'
_ESCAPE = re.compile(r'\\(["\\])')
_NUMBERS = re.compile(r"[-+.0-9eE\s,]*+")
_PLAIN_LIST = re.compile(r'[^"/%=:;(){}]*+')  # no strings, comments or other punctuation


class Scanner:
    """A cursor in a file. `comment` and `word` are the format's patterns for those.

    A token is a quoted string, a word, or any other single character.
    """

    def __init__(self, data: bytes, comment: str, word: str) -> None:
        self.text = decoded(data)
        self.position = 0
        self.start = 0  # of the token last looked at
        self._peeked = -1, 0, ""  # a position, and the start and text of the token after it
        blank = rf"(?:\s++|{comment})*+"
        self._blank = re.compile(blank, re.DOTALL)
        self._token = re.compile(rf"{blank}(?:({_STRING}|{word})|(.|\Z))", re.DOTALL)

    def peek(self) -> str:
        """The next token as it is written, or "" at the end of the text."""
        if self._peeked[0] != self.position:  # A parser tries one token against many.
            match = self._match()
            self._peeked = self.position, self.start, match[1] or match[2]
        _, self.start, token = self._peeked
        return token

    def take(self) -> str:
        """The next token as it is written."""
        token = self.peek()
        if not token:
            raise self.error("The file ends too early. Is it cut short?")
        self.position = self.start + len(token)
        return token

    def accept(self, token: str) -> bool:
        """Take the next token if it is this one."""
        found = self.peek() == token
        if found:
            self.position = self.start + len(token)
        return found

    def expect(self, *tokens: str) -> None:
        """Take exactly these tokens."""
        for token in tokens:
            if not self.accept(token):
                raise self.expected(repr(token))

    def name(self, what: str = "a name") -> str:
        """A word, or the content of a quoted string."""
        match = self._match()
        token = match[1]
        if not token:
            raise self.expected(what)
        self.position = match.end()
        return _ESCAPE.sub(r"\1", token[1:-1]) if token[0] == '"' else token

    def phrase(self) -> str:
        """The name before a block. bnlearn leaves names with spaces unquoted."""
        words = [self.name()]
        while not self.accept("{"):
            if self.line_ended():
                raise self.expected("'{'")
            words.append(self.name("'{'"))
        return " ".join(words)

    def line_ended(self) -> bool:
        """Whether the token last looked at is on a later line than the one last taken."""
        return "\n" in self.text[self.position : self.start]

    def groups(self, closing: str) -> list[list[str]]:
        """The names up to and including `closing`, grouped by the commas and bars between them."""
        plain = _PLAIN_LIST.match(self.text, self.position)
        if plain and self.text.startswith(closing, plain.end()):
            self.position = plain.end() + 1
            found = [group.split() for group in plain[0].replace("|", ",").split(",")]
        else:
            found = [[]]
            while not self.accept(closing):
                if self.accept(",") or self.accept("|"):
                    found.append([])
                else:
                    found[-1].append(self.name(f"a name or {closing!r}"))
        return [group for group in found if group]

    def labels(self, closing: str, count: int | None = None) -> list[str]:
        """Names up to and including `closing`. If commas mark off `count`, they may have spaces."""
        groups = self.groups(closing)
        if len(groups) == count:
            return [" ".join(group) for group in groups]
        return [word for group in groups for word in group]

    def states(self, name: str, count: int) -> list[str]:
        """A variable's states, in braces."""
        self.expect("{")
        states = self.labels("}", count)
        if len(states) != count:
            raise self.error(f"{name!r} declares {count} states, but lists {len(states)}.")
        return states

    def count(self, what: str = "a whole number") -> int:
        """A whole number that is not negative."""
        token = self.peek()
        if not (token.isascii() and token.isdecimal() and len(token) < 19):
            raise self.expected(what)
        return int(self.take())

    def numbers(self) -> list[float]:
        """All the numbers that come next, apart by spaces, commas or comments."""
        found: list[float] = []
        while run := self.run(_NUMBERS):
            found += self._floats(run)
        return found

    def exactly(self, count: int) -> list[float]:
        """So many numbers, where more may follow with nothing to mark the end."""
        found: list[float] = []
        while len(found) < count:
            run = self.run(re.compile(rf"(?:[-+.0-9eE]++\s*+){{1,{count - len(found)}}}+"))
            if not run:
                raise self.expected("a number")
            found += self._floats(run)
        return found

    def run(self, pattern: re.Pattern[str]) -> str:
        """The text that `pattern` matches after any blanks and comments; possibly none."""
        blank = self._blank.match(self.text, self.position)
        assert blank
        self.start = blank.end()
        match = pattern.match(self.text, self.start)
        self.position = match.end() if match else self.start
        return self.text[self.start : self.position]

    def skip_value(self) -> None:
        """Pass over an attribute's value, up to its semicolon."""
        while self.peek() != ";":
            if self.peek() == "}" and self.line_ended():
                raise self.expected("';'")
            self.take()

    def skip_block(self) -> None:
        """Pass over a block in braces, with the blocks inside it."""
        self.expect("{")
        depth = 1
        while depth:
            token = self.take()
            depth += (token == "{") - (token == "}")

    def expected(self, what: str) -> PGMError:
        """The error for a next token that is not `what`."""
        token = self.peek()
        found = repr(token[:40]) if token else "the end of the file"
        # What is missing at the end of a line, such as a semicolon, belongs to that line.
        position = self.position if what == "';'" or not token else self.start
        return self.error(f"Expected {what}, but found {found}.", position)

    def error(self, message: str, position: int | None = None) -> PGMError:
        """An error that gives the line of `position`, or of the token last looked at."""
        line = self.line(self.start if position is None else position)
        return PGMError(f"Line {line}: {message}")

    def line(self, position: int) -> int:
        """The number of the line that holds a position."""
        return self.text.count("\n", 0, position) + 1

    def _match(self) -> re.Match[str]:
        match = self._token.match(self.text, self.position)
        assert match and match.lastindex
        self.start = match.start(match.lastindex)
        return match

    def _floats(self, run: str) -> list[float]:
        try:
            return list(map(float, run.replace(",", " ").split()))
        except ValueError:
            for piece in re.finditer(r"[^\s,]+", run):
                if not re.fullmatch(rf"[-+]?{NUMBER}", piece[0]):
                    self.position = self.start + piece.start()
                    break
            raise self.expected("a number") from None


def decoded(data: bytes) -> str:
    """The text of a file, with Unix line ends."""
    if not (encoding := encoding_of(data)):
        raise PGMError("It is not text in UTF-8, UTF-16 or Windows-1252.")
    return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
