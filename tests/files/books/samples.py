"""Small synthetic books: PDFs, multi-page TIFFs and ZIPs."""

import io
import random
import zipfile
import zlib

from PIL import Image, TiffImagePlugin


def page(number=1, size=(60, 80), mode="RGB"):
    """Each number gives another picture, and no picture looks the same turned or mirrored."""
    blocks = Image.frombytes("RGB", (6, 8), random.Random(number).randbytes(6 * 8 * 3))
    return blocks.resize(size, Image.Resampling.NEAREST).convert(mode)


def encoded(picture, kind="JPEG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def make_pdf(path, pages=3, *, labels=None, size=(60, 80)):
    """A JPEG scan at 144 dpi on each page. `pages` is a count, or pictures; bytes among them stand as a JPEG's data."""
    pictures = [page(number, size) for number in range(1, pages + 1)] if isinstance(pages, int) else pages
    pdf = PdfWriter()
    for picture in pictures:
        is_data = isinstance(picture, bytes)
        width, height = size if is_data else picture.size
        image = pdf.image(page(1, size), data=picture) if is_data else pdf.image(picture)
        pdf.page(f"{width / 2} 0 0 {height / 2} 0 0 cm /I{image} Do", (width / 2, height / 2))
    return pdf.save(path, labels=labels)


def make_tiff(path, pages=3, *, labels=None, size=(60, 80), tags=None, **options):
    """`pages` is a count or pictures, `tags` has a dict for each page, and the options are Pillow's."""
    pictures = [page(number, size) for number in range(1, pages + 1)] if isinstance(pages, int) else pages
    with TiffImagePlugin.AppendingTiffWriter(path, new=True) as file:
        for index, picture in enumerate(pictures):
            info = ({285: labels[index]} if labels else {}) | (tags[index] if tags else {})
            picture.save(file, "TIFF", tiffinfo=info, **options)
            file.newFrame()
    return path


def make_zip(path, files=3):
    """`files` is a count, for p1.jpg and so on, or each member's bytes by its name."""
    if isinstance(files, int):
        files = {f"p{number}.jpg": encoded(page(number)) for number in range(1, files + 1)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def make_locked_pdf(path):
    """Its password's checksums fit no password that a reader tries by itself."""
    pdf = PdfWriter()
    pdf.page("")
    lock = pdf.add(f"<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>")
    return pdf.save(path, trailer=f"/Encrypt {lock} 0 R/ID[<00><00>]")


class PdfWriter:
    """A page's content names an image or a form `/I` and its object's number, and has the font `/F`."""

    def __init__(self):
        self._objects, self._pages, self._new = [b"", b""], [], []

    def add(self, head, stream=None):
        if stream is not None:
            head = f"<<{head}/Length {len(stream)}>>\nstream\n"
        self._objects.append(head.encode() + (b"" if stream is None else stream + b"\nendstream"))
        return len(self._objects)

    def image(self, picture, codec="DCTDecode", *, extra="", data=None):
        if data is None:
            kind = {"DCTDecode": "JPEG", "JPXDecode": "JPEG2000"}.get(codec)
            data = encoded(picture, kind) if kind else zlib.compress(picture.tobytes())
        space = {"RGB": "RGB", "CMYK": "CMYK"}.get(picture.mode, "Gray")
        colours = "" if "/ImageMask" in extra else f"/ColorSpace/Device{space}"
        size = f"/Width {picture.width}/Height {picture.height}/BitsPerComponent {1 if picture.mode == '1' else 8}"
        self._new.append(self.add(f"/Subtype/Image{size}{colours}/Filter/{codec}{extra}", data))
        return self._new[-1]

    def form(self, content, extra=""):
        head = f"/Subtype/Form/BBox[-999 -999 999 999]{self._resources()}{extra}"
        self._new.append(self.add(head, content.encode()))
        return self._new[-1]

    def page(self, content, size=(30, 40), extra=""):
        head = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 {size[0]} {size[1]}]{self._resources()}{extra}"
        self._pages.append(self.add(f"<<{head}/Contents {self.add('', content.encode())} 0 R>>"))

    def save(self, path, *, labels=None, trailer=""):
        """`labels` has a text for each page, or is the PDF's own list of ranges as a text."""
        if isinstance(labels, list):
            labels = " ".join(f"{at}<</P<feff{one.encode('utf-16-be').hex()}>>>" for at, one in enumerate(labels))
        numbering = f"/PageLabels<</Nums[{labels}]>>" if labels else ""
        kids = " ".join(f"{number} 0 R" for number in self._pages)
        self._objects[0] = f"<</Type/Catalog/Pages 2 0 R{numbering}>>".encode()
        self._objects[1] = f"<</Type/Pages/Count {len(self._pages)}/Kids[{kids}]>>".encode()
        with path.open("wb") as file:
            file.write(b"%PDF-1.7\n")
            table = f"xref\n0 {len(self._objects) + 1}\n0000000000 65535 f \n"
            for number, content in enumerate(self._objects, 1):
                table += f"{file.tell():010} 00000 n \n"
                file.write(b"%d 0 obj\n%b\nendobj\n" % (number, content))
            table += f"trailer\n<</Size {len(self._objects) + 1}/Root 1 0 R{trailer}>>\n"
            file.write(f"{table}startxref\n{file.tell()}\n%%EOF\n".encode())
        return path

    def _resources(self):
        names, self._new = "".join(f"/I{number} {number} 0 R" for number in self._new), []
        return f"/Resources<</XObject<<{names}>>/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
