"""Renders a competition's description, rules and news. HTML stays text, and only harmless addresses become links."""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, urljoin

from jinja2.utils import urlize
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

# A little text can ask for a great deal, as a wide table with empty rows does, or a long address that is referred
# to often. A text past one of these limits is shown as it was typed.
MAX_BLOCK_TOKENS = 60_000
MAX_PARSER_STEPS = 100_000
MAX_ADDRESS_CHARACTERS = 300_000
_SUMMARIZED_CHARACTERS = 3000
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_LINKED_SCHEMES = ("http:", "https:", "mailto:", "ftp:")
_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_REFERENCE = re.compile(r"^ {0,3}\[[^\]\n]{1,200}\]: .*", re.MULTILINE)
# Emphasis may close at the end of a bare address.
_REST_OF_ADDRESS = re.compile(r"://[^\s<>\[\]`*]*[^\s<>\[\]`*_~.,;:!?)\\]")
# The time that `urlize` takes grows with the square of a run of these, and of a word with an @.
_SLOW_WORD = re.compile(r"[()<>.,]{12}|@\S{100}")


class _TooComplex(Exception):
    pass


def to_html(text: str, *, competition: str = "", root: str = "", top_heading: int = 2, images: bool = True) -> Markup:
    """`![](figure.png)` shows that image of `competition`. `root` is the server's address or path, with no last slash.

    The highest heading gets the level `top_heading`. Without `images`, each image is a link, so nothing is loaded.
    """
    # `root` comes from the request, so it is kept out of the cache's key. A quote in the text itself is escaped.
    html = _render(text, competition, top_heading, images)
    return Markup(re.sub(r' (?:href|src)="(?=/)', lambda found: f"{found[0]}{escape(root)}", html) if root else html)


@lru_cache(maxsize=256)
def summary(text: str, length: int = 280) -> str:
    """The first paragraphs as one line of plain text."""
    references = "\n".join(_REFERENCE.findall(text, _SUMMARIZED_CHARACTERS))[:_SUMMARIZED_CHARACTERS]
    tokens = _parse(f"{text[:_SUMMARIZED_CHARACTERS]}\n\n{references}")
    inlines = [(tokens[index - 1].type, token) for index, token in enumerate(tokens) if token.type == "inline"]
    chosen = [token for parent, token in inlines if parent == "paragraph_open"] or [token for _, token in inlines]
    words = " ".join(" ".join(_words(token) for token in chosen).split())
    return words if len(words) <= length else words[:length].rsplit(" ", 1)[0] + "…"


@lru_cache(maxsize=64)
def image_paths(text: str) -> tuple[str, ...]:
    """The relative paths that a text gives for images. The last part of each is the name of a competition's image."""
    found = (_image_path(token) for token in _inline_tokens(_parse(text)))
    return tuple(dict.fromkeys(filter(None, found)))


def image_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def missing_image_warning(competition: str, name: str) -> str:
    return (
        f"The image {name} has not been uploaded. Use 'Add an image' on the site, or "
        f"'diva page add-image {competition} FILE'."
    )


@lru_cache(maxsize=256)
def _render(text: str, competition: str, top_heading: int, images: bool) -> str:
    tokens = _parse(text)
    _shift_headings(tokens, top_heading)
    for token in tokens:
        # The content security policy forbids the attribute `style`.
        if alignment := token.attrs.pop("style", None):
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
    checksum = zlib.crc32(text.encode(errors="replace"))
    headings = {_anchor(tokens[at + 1]): token for at, token in enumerate(tokens) if token.type == "heading_open"}
    for token in _inline_tokens(tokens):
        if heading := headings.get(unquote(str(token.attrs.get("href"))).lower()):
            # The id is not the text's own word, which the page around it may use too.
            heading.attrs["id"] = f"heading-{checksum:x}-{heading.map and heading.map[0]}"
            token.attrs["href"] = f"#{heading.attrs['id']}"
        elif key := {"image": "src", "link_open": "href"}.get(token.type):
            token.attrs[key] = _address(token, str(token.attrs[key]), competition)
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {"images": images, "in_link": 0}))


def _parse(text: str) -> list[Token]:
    text = text.removeprefix("\ufeff")
    try:
        tokens = _MARKDOWN.parse(text, {"steps": 0})
        if (
            sum(len(str(one)) for token in _inline_tokens(tokens) for one in token.attrs.values())
            > MAX_ADDRESS_CHARACTERS
        ):
            raise _TooComplex
    except _TooComplex:
        return [Token("code_block", "code", 0, content=text)]
    return tokens


def _inline_tokens(tokens: Sequence[Token]) -> Iterator[Token]:
    return (child for token in tokens for child in token.children or ())


def _words(inline: Token) -> str:
    shown = (one for one in inline.children or () if one.type != "image")
    return "".join(" " if one.type.endswith("break") else one.content for one in shown)


def _anchor(heading: Token) -> str:
    """As on GitHub, [see there](#the-data) leads to the heading "The data"."""
    return "#" + re.sub(r"[^\w -]", "", _words(heading).lower()).replace(" ", "-")


def _shift_headings(tokens: Sequence[Token], top: int) -> None:
    """No level is skipped, however the text numbers its headings."""
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(top + len(above) - 1, 6)}"


def _image_path(token: Token) -> str | None:
    address = str(token.attrs.get("src") or token.attrs.get("href") or "")
    if _SCHEME.match(address) or address.startswith("/"):
        return None
    path = unquote(re.split(r"[?#]", address)[0])
    return path if token.type == "image" or path.lower().endswith(_IMAGE_ENDINGS) else None


def _address(token: Token, address: str, competition: str) -> str:
    """Every address gets a scheme or starts with one slash, so it means the same on any page and in a feed."""
    if path := _image_path(token):
        return f"/api/competitions/{competition}/images/{quote(image_name(path))}"
    if address.startswith(("//", "www.")):
        return f"https://{address.lstrip('/')}"
    return address if _SCHEME.match(address) else "/" + urljoin(f"/competitions/{competition}", address).lstrip("/")


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Bare addresses are links, just as in the site's plain texts."""
        if env["in_link"]:
            return str(escape(tokens[idx].content))
        words = re.split(r"(\s+)", tokens[idx].content)
        return "".join(urlize(one) if "." in one and not _SLOW_WORD.search(one) else escape(one) for one in words)

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["in_link"] += 1
        return self.renderToken(tokens, idx, options, env)

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["in_link"] -= 1
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        address = str(token.attrs["src"])
        # A browser does not load an image without HTTPS into a page that has it.
        if env["images"] and address.lower().startswith(("/", "https:")):
            token.attrs |= {"loading": "lazy", "referrerpolicy": "no-referrer"}
            return super().image(tokens, idx, options, env)
        words = _words(token) or image_name(unquote(address))
        return str(escape(words) if env["in_link"] else Markup('<a href="{}">{}</a>').format(address, words))

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<div class="scroll" tabindex="0"><table>\n'

    def table_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</table></div>\n"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        scheme = _SCHEME.match(url)
        return not scheme or scheme[0].lower() in _LINKED_SCHEMES


class _LimitedTokens(list[Token]):
    def append(self, token: Token) -> None:
        if len(self) >= MAX_BLOCK_TOKENS:
            raise _TooComplex
        super().append(token)


def _limit_blocks(state: StateCore) -> None:
    state.tokens = _LimitedTokens()


def _limit_steps(state: StateBlock | StateInline, *_: object) -> bool:
    """A rule that is tried first wherever the parser looks for markup, and never matches."""
    state.env["steps"] += 1
    if state.env["steps"] > MAX_PARSER_STEPS:
        raise _TooComplex
    return False


def _keep_bare_address(state: StateInline, silent: bool) -> bool:
    """In https://example.org/_a_/?b&copy; nothing is markup."""
    if silent or not state.src.endswith(("http", "https"), 0, state.pos):
        return False
    if found := _REST_OF_ADDRESS.match(state.src, state.pos, state.posMax):
        state.pending += found[0]
        state.pos = found.end()
    return bool(found)


_MARKDOWN = _Markdown("commonmark", {"html": False, "breaks": True, "xhtmlOut": False}, renderer_cls=_Renderer)
_MARKDOWN.enable(["table", "strikethrough"])
_MARKDOWN.core.ruler.before("block", "limit_blocks", _limit_blocks)
_MARKDOWN.block.ruler.before("table", "limit_steps", _limit_steps, {"alt": ["paragraph", "reference", "blockquote"]})
_MARKDOWN.inline.ruler.before("text", "limit_steps", _limit_steps)
_MARKDOWN.inline.ruler.after("text", "keep_bare_address", _keep_bare_address)
