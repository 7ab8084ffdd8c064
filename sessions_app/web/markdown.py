"""A reply's markdown as HTML. Nothing in it can run a script or make the browser load anything."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from .maths import bracketed_block, bracketed_maths, dollar_block, to_mathml

CACHE_CHARS = 8_000_000
MAX_ADDRESS_CHARS = 2000
MAX_HIGHLIGHT_CHARS = 30_000
MAX_TABLE_TOKENS = 50_000
LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
SCHEME = re.compile(r"https?\Z")

_formatter = HtmlFormatter(nowrap=True)
_addresses = LinkifyIt()


def render(text: str) -> SafeString:
    return SafeString(_parser().render(text))


@cached(LRUCache(CACHE_CHARS, getsizeof=len), lambda text: (get_language(), text), Lock())
def render_cached(text: str) -> SafeString:
    return render(text)


def last_block(text: str) -> tuple[int, str]:
    """Where the last block or top-level list item starts, and its type."""
    parser, tokens = _parser(), list[Token]()
    parser.block.parse(re.sub(r"\r\n?", "\n", text), parser, {}, tokens)
    for token in reversed(tokens):
        if token.map and token.level == (token.type == "list_item_open"):
            starts = [0, *(newline.end() for newline in re.finditer(r"\r\n?|\n", text))]
            return starts[token.map[0]], token.type
    return 0, ""


def highlighted(code: str, language: str) -> SafeString:
    lexer = _lexer(language.lower()) if 0 < len(code) <= MAX_HIGHLIGHT_CHARS else None
    if lexer is None:
        return escape(code)
    html = highlight(code, lexer, _formatter)
    # The formatter ends the last line, which may still be growing.
    return SafeString(html if code.endswith("\n") else html.removesuffix("\n"))


@lru_cache(maxsize=128)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@cache
def _parser() -> MarkdownIt:
    # Each unclosed bracket costs as many steps as the deepest nesting allowed.
    parser = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": 40})
    # A definition could be used thousands of times over, and may stream in after its use.
    parser.disable("reference")
    parser.validateLink = lambda url: bool(LINK.match(url))  # type: ignore[method-assign]
    # Strict about spaces and digits, so that "$5 or $10" stays as it is.
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
        renderer=to_mathml,
    )
    parser.block.ruler.at("math_block", dollar_block)
    parser.block.ruler.at("table", _bounded_table, {"alt": ["paragraph"]})
    parser.block.ruler.before("fence", "bracketed_block", bracketed_block, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "bracketed_maths", bracketed_maths)
    parser.inline.ruler.at("linkify", _bare_address)
    for name, rule in _RULES.items():
        parser.add_render_rule(name, rule)
    return parser


def _bounded_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Short rows are padded with empty cells, so a little text could ask for millions."""
    return len(state.tokens) < MAX_TABLE_TOKENS and table(state, start, end, silent)


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Link a whole http(s) address. The parser's own rule fails with linkify-it-py 3."""
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    if not (scheme := SCHEME.search(state.pending[-len("https") :])):
        return False
    start = state.pos - len(scheme[0])
    end = min(start + MAX_ADDRESS_CHARS, state.posMax)
    found = _addresses.match_at_start(state.src[start:end])
    if not found or len(found.url) == MAX_ADDRESS_CHARS:
        return False
    address = found.url.rstrip("*")  # which closes an emphasis
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("link_open", "a", 1).attrs["href"] = state.md.normalizeLink(address)
    state.push("text", "", 0).content = address
    state.push("link_close", "a", -1)
    state.pos = start + len(address)
    return True


def _code(renderer: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    language = next(iter(tokens[index].info.split()), "")[:40]
    return format_html(
        '<div class="code" data-language="{}"><button type="button" class="icon small i-copy" '
        'data-copy aria-label="{}"></button><pre tabindex="0"><code>{}</code></pre></div>\n',
        language,
        gettext("Copy the code"),
        highlighted(tokens[index].content, language),
    )


def _image(renderer: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    """A link in its place: loading it could leak the conversation through its address."""
    address = tokens[index].attrs["src"]
    label = tokens[index].content or address
    return format_html('<a href="{}" target="_blank" rel="noreferrer">{}</a>', address, label)


def _link(renderer: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    tokens[index].attrs |= {"target": "_blank", "rel": "noreferrer"}
    return renderer.renderToken(tokens, index, *args)


def _cell(renderer: RendererHTML, tokens: Sequence[Token], index: int, *args: Any) -> str:
    """Aligned by class, since the page's policy forbids style attributes."""
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = str(style).removeprefix("text-align:")
    return renderer.renderToken(tokens, index, *args)


_RULES: dict[str, Any] = {
    "fence": _code,
    "code_block": _code,
    "image": _image,
    "link_open": _link,
    "th_open": _cell,
    "td_open": _cell,
    "table_open": lambda *args: '<div class="table" tabindex="0"><table>\n',
    "table_close": lambda *args: "</table></div>\n",
}
