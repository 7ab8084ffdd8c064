import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.store.drafts import Draft
from sessions_app.web.markdown import render
from sessions_app.web.streaming import CARET, Stream

PIECES = [
    *("\n", "\n\n", " ", "- ", "1. ", "> ", "# ", "**", "`", "\n```\n", "\n```py\n", "    ", "|"),
    *("<script>", "<img src=x onerror=y>", "](javascript:x)", "![", "[", "](http://a.test/b)"),
    *("$", "$$", "\\(", "\\)", "\\text{", "\\href{javascript:x}{", "\\color{red}", "}", "&#x3c;"),
]


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@given(st.lists(st.sampled_from([*PIECES, "word"]), max_size=25).map("".join))
def test_nothing_rendered_can_run_or_load(text):
    for tag, attributes in Elements(render(text)).found:
        assert tag not in ("script", "img", "style", "iframe")
        assert not {"style", "src", "onerror"} & attributes.keys()
        assert attributes.get("href", "http://").startswith("http://")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$x^2$", "<msup>"),
        ("So \\(x^2\\) it is", "<msup>"),
        ("So \\[ x^2 \\]", 'display="block"'),
        ("So:\n\\[\nx\n=\n- y\n\\]", "<mi>x</mi><mo>=</mo><mo>−</mo><mi>y</mi>"),
        ("$$\n\\frac{1}{2}\n$$", "<mfrac>"),
        ("$\\text{<b>}$", "&lt;b&gt;"),
        ("$\\left( x$", "<code>\\left( x</code>"),
        ("It costs $5 or $10.", "$5 or $10."),
        ("See \\[1\\].", "See [1]."),
        ("```nosuchlanguage\n<b>\n```", "&lt;b&gt;"),
        ("```python\ndef f(): pass\n```", '<span class="k">def</span>'),
        ("![a cat](https://a.test/cat.png)", ">a cat</a>"),
        ("(See https://a.test/x_y_z.)", ">https://a.test/x_y_z</a>.)"),
        ("见https://a.test/b，然后", ">https://a.test/b</a>，然后"),
        ("setup.py, me@a.com, ftp://a.com", "<p>setup.py, me@a.com, ftp://a.com</p>"),
        ("$$\n" + "- x\n" * 100 + "$$", "<p>$$</p>"),
    ],
)
def test_markdown_is_rendered(text, expected):
    assert expected in render(text)


def frames(text, step):
    stream = Stream(1)
    for end in range(step, len(text) + step, step):
        yield "".join(stream.catch_up(Draft(after_seq=1, text=text[:end])))


def on_the_page(sent):
    """The draft's HTML after a browser has applied the swaps."""
    closed = opened = ""
    for swap in "".join(sent).split('<div hx-swap-oob="')[1:]:
        where, html = swap.removesuffix("</div>").split('">', 1)
        if where == "beforebegin:#open-block":
            closed += html
        elif where == "innerHTML:#open-block":
            opened = html
        elif where == "beforebegin:#caret":
            opened = opened.replace(CARET, html + CARET)
    return closed + opened


@given(
    st.lists(
        st.sampled_from(
            [" ", " ", "\n", "\n\n", "\n- ", "\n2. ", " **", "** ", "\n```py\n\n", "\n> "]
        ),
        max_size=40,
    ),
    st.integers(1, 30),
)
def test_streamed_words_show_once_and_in_order(separators, step):
    text = "".join(f"w{n}x{separator}" for n, separator in enumerate(separators))
    shown = re.sub("<[^>]*>", "", on_the_page(frames(text, step)))
    assert re.findall(r"w\d+x", shown) == re.findall(r"w\d+x", text)
    assert "xw" not in shown


def test_blocks_are_formatted_while_they_stream():
    shown = on_the_page(frames("Some **bold** text\n\n- one\n- two\n\n```python\nimport os\nx", 2))
    for expected in ("<strong>bold</strong> text", "<li>two</li>", f"x{CARET}</code>"):
        assert expected in shown


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "plain words with **some** marks, "),
        ("", "A paragraph of its own.\n\n"),
        ("", "- an item in a list\n"),
        ("```python\n", "value = compute(value)  # `again`\n"),
        ("| a | b |\n|---|---|\n", "| one cell | another |\n"),
    ],
)
def test_bytes_per_token_do_not_grow_with_the_reply(start, line):
    short, long = (sum(map(len, frames(start + line * n, 16))) / n for n in (100, 500))
    assert long < short * 1.1
