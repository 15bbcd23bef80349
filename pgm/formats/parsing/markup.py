"""XML elements that know their lines. Entities are refused, so none can expand."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import ParseError
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from pgm.core.errors import PGMError


@dataclass
class Element:
    """An element, with its tag and attribute names in lower case and without namespaces."""

    tag: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The text directly inside, without the blanks around it."""
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        """The children with any of these tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> "Element":
        """The only child with this tag."""
        found = self.all(tag)
        if len(found) != 1:
            raise self.error(f"<{self.tag}> needs one <{tag}>, but has {len(found)}.")
        return found[0]

    def words(self, tag: str) -> list[str]:
        """The words in a child that may be absent."""
        return self.one(tag).text.split() if self.all(tag) else []

    def attribute(self, name: str) -> str:
        """An attribute that must be there."""
        if name not in self.attributes:
            raise self.error(f"<{self.tag}> has no {name}.")
        return self.attributes[name]

    def numbers(self) -> list[float]:
        """The text as numbers."""
        found = []
        for line, text in enumerate("".join(self.pieces).split("\n"), self.line):
            for word in text.replace(",", " ").split():
                try:
                    found.append(float(word))
                except ValueError:
                    message = f"Line {line}: Expected a number, but found {word[:40]!r}."
                    raise PGMError(message) from None
        return found

    def error(self, message: object) -> PGMError:
        """An error that gives this element's line."""
        return PGMError(f"Line {self.line}: {message}")


class _Builder:
    """The parser's target."""

    def __init__(self) -> None:
        self.open = [Element("", 1)]
        self.comments: list[str] = []
        self.parser = DefusedXMLParser(target=self)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        line = self.parser.parser.CurrentLineNumber
        element = Element(_local(tag), line, {_local(key): attributes[key] for key in attributes})
        self.open[-1].children.append(element)
        self.open.append(element)

    def end(self, tag: str) -> None:
        self.open.pop()

    def data(self, text: str) -> None:
        self.open[-1].pieces.append(text)

    def comment(self, text: str) -> None:
        self.comments.append(text)


def parse(data: bytes, root: str) -> tuple[Element, str]:
    """The root element, which must have this tag, and the text of the comments."""
    builder = _Builder()
    try:
        builder.parser.feed(data)
        builder.parser.close()
    except ParseError as error:
        fault = expat.ErrorString(error.code)
        raise PGMError(f"Line {error.position[0]}: The XML is faulty: {fault}.") from None
    except DefusedXmlException:
        raise PGMError("It declares XML entities, which are refused. Write them out.") from None
    except (LookupError, ValueError) as error:
        raise PGMError(f"Line 1: Its encoding cannot be read ({error}). Use UTF-8.") from None
    (found,) = builder.open[0].children
    if found.tag != root:
        raise found.error(f"Expected <{root}>, but found <{found.tag}>. Is the extension right?")
    return found, "\n".join(builder.comments)


def document(notes: list[str], lines: list[str]) -> str:
    """The text of an XML file with these comments and lines."""
    comments = [f"<!-- {note} -->" for note in notes]
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *comments, *lines, ""])


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()
