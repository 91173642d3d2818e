import pytest
from PIL import Image

from diva_platform.errors import Invalid
from diva_platform.files import formats
from diva_platform.manifests.model import Port

JPEG = Port(file="in.jpg")


def picture(path, kind, **options):
    Image.new("RGB", (40, 30), "red").save(path, kind, **options)
    return path


@pytest.mark.parametrize(
    ("name", "kind", "admitted"),
    [
        ("a b.JPEG", "JPEG", "a b.JPEG"),
        ("scan.tif", "TIFF", "scan.jpg"),
        ("disguised.jpg", "JPEG2000", "disguised.jpg"),
    ],
)
def test_a_jpeg_port_gets_a_real_jpeg(tmp_path, name, kind, admitted):
    name, path = formats.check_input("image", JPEG, name, picture(tmp_path / "upload", kind), tmp_path)
    with Image.open(path) as image:
        assert (name, image.format, image.size) == (admitted, "JPEG", (40, 30))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"%PDF-1.4", "a PDF file"), (b"II*\0broken", "cannot be converted")]
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_wrong_upload_is_refused_by_name(tmp_path, content, cause):
    (path := tmp_path / "upload").write_bytes(content)
    with pytest.raises(Invalid, match=f"image: .*page.jpg.*{cause}"):
        formats.check_input("image", JPEG, "page.jpg", path, tmp_path)


@pytest.mark.parametrize("sent", ["../../etc/page.jpg", r"C:\Users\me\page.jpg", "pa\0ge.jpg"])
def test_a_file_name_loses_its_folders(sent):
    assert formats.safe_name(sent, "in.jpg") == "page.jpg"


def test_an_output_that_is_cut_short_or_disguised_is_refused(tmp_path):
    port, path = Port(file="out.png"), picture(tmp_path / "out.png", "PNG")
    formats.check_output(port, path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(Invalid, match="cut short"):
        formats.check_output(port, path)
    with pytest.raises(Invalid, match="it is a jpg file"):
        formats.check_output(port, picture(path, "JPEG"))


def test_conversion_keeps_the_resolution_and_lays_transparency_on_white(tmp_path):
    pyramid = [Image.new("RGBA", (side, side)) for side in (40, 20)]
    pyramid[0].save(tmp_path / "upload", "TIFF", dpi=(600, 600), append_images=pyramid[1:], save_all=True)
    with Image.open(formats.check_input("image", JPEG, "a.tif", tmp_path / "upload", tmp_path)[1]) as image:
        assert (image.size, image.getpixel((0, 0)), image.info["dpi"]) == ((40, 40), (255, 255, 255), (600, 600))
