"""TeX in a reply, as MathML."""

import re
from html import escape, unescape
from xml.etree.ElementTree import tostring

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath.index import math_block_dollar

MAX_CHARS = 4000
MAX_LINES = 60
# The converter also passes on links and styles, which a model must not be able to set.
LAYOUT_ATTRIBUTES = re.compile(
    "accent(under)?|column(align|lines|spacing)|depth|display(style)?|fence|form|height|largeop"
    "|line(break|thickness)|[lr]space|math(size|variant)|(max|min)size|movablelimits|notation"
    "|row(lines|spacing)|scriptlevel|separator|stretchy|width"
)
# A bare \[1\] is more likely a pair of escaped brackets than a formula.
BRACKETED = re.compile(
    r"\\\((?P<inline>(?:(?!\\\().)+?)\\\)|\\\[(?!\w+\\\])(?P<block>(?:(?!(?<!\\)\\\[).)+?)\\\]",
    re.DOTALL,
)

_dollar_block = math_block_dollar(allow_labels=False)


def to_mathml(tex: str, options: dict[str, bool]) -> str:
    from latex2mathml.converter import convert_to_element

    as_typed = f"<code>{escape(tex)}</code>"
    if len(tex) > MAX_CHARS:
        return as_typed
    try:
        root = convert_to_element(tex, display="block" if options["display_mode"] else "inline")
        for node in root.iter():
            node.attrib = {k: v for k, v in node.attrib.items() if LAYOUT_ATTRIBUTES.fullmatch(k)}
            node.text = node.text and unescape(node.text)
        return tostring(root, encoding="unicode")
    except Exception:  # its errors share no base class
        return as_typed


def bracketed_maths(state: StateInline, silent: bool) -> bool:
    r"""Read \( \) and \[ \], which models write as often as dollars, anywhere in a paragraph."""
    found = BRACKETED.match(state.src, state.pos, min(state.pos + MAX_CHARS, state.posMax))
    if not found:
        return False
    if not silent:
        token = state.push("math_inline" if found["inline"] else "math_inline_double", "math", 0)
        token.content = found["inline"] or found["block"]
    state.pos = found.end()
    return True


def dollar_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The plugin's own rule would look through the rest of the reply for each unclosed $$."""
    return _dollar_block(state, start, min(start + MAX_LINES, end), silent)


def bracketed_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    r"""Read \[ and \] on lines of their own, so that a line of = or - between them stays TeX."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] : state.eMarks[number]].strip()

    if line(start) != "\\[" or state.is_code_block(start):
        return False
    following = range(start + 1, min(start + MAX_LINES, end))
    last = next((number for number in following if line(number) == "\\]"), None)
    if last is None:
        return False
    if not silent:
        token = state.push("math_block", "math", 0)
        token.content = "\n".join(map(line, range(start + 1, last)))
        token.map, state.line = [start, last + 1], last + 1
    return True
