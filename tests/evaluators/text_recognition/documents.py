"""Small PAGE and ALTO files."""

from xml.sax.saxutils import escape, quoteattr

from diva_evaluators import evaluate


def equiv(text, **values):
    attributes = " ".join(f'{name}="{value}"' for name, value in values.items())
    return f"<TextEquiv {attributes}><Unicode>{escape(text)}</Unicode></TextEquiv>"


def line(text, attributes=""):
    return f'<TextLine id="l" {attributes}>{equiv(text)}</TextLine>'


def region(name, *content, attributes="", tag="TextRegion"):
    return f'<{tag} id="{name}" {attributes}>{"".join(content)}</{tag}>'


def order(*members):
    return f'<ReadingOrder><OrderedGroup id="g">{"".join(members)}</OrderedGroup></ReadingOrder>'


def ref(name, index):
    return f'<RegionRefIndexed regionRef="{name}" index="{index}"/>'


def page(*content, version="2019-07-15"):
    namespace = f"http://schema.primaresearch.org/PAGE/gts/pagecontent/{version}"
    return f'<PcGts xmlns="{namespace}"><Page>{"".join(content)}</Page></PcGts>'


def alto_line(text, tail=""):
    return (
        "<TextLine>"
        + "<SP/>".join(f"<String CONTENT={quoteattr(word)}/>" for word in text.split())
        + tail
        + "</TextLine>"
    )


def alto(*blocks, version=4):
    content = "".join(f"<TextBlock>{block}</TextBlock>" for block in blocks)
    namespace = f"http://www.loc.gov/standards/alto/ns-v{version}#"
    return f'<alto xmlns="{namespace}"><Layout><Page><PrintSpace>{content}</PrintSpace></Page></Layout></alto>'


def write(path, content):
    """A dictionary makes a folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        for name, inner in content.items():
            write(path / name, inner)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def score(folder, truth, prediction, suffix=".txt", **options):
    paths = {
        port: write(folder / (port if isinstance(content, dict) else port + suffix), content)
        for port, content in {"truth": truth, "prediction": prediction}.items()
    }
    return evaluate("text-recognition", **paths, **options)
