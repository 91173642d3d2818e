import pytest
from PIL import Image

from diva_platform.errors import Invalid
from diva_platform.files import formats
from diva_platform.manifests.model import Port


def picture(path, kind, **options):
    Image.new("RGB", (40, 30), "red").save(path, kind, **options)
    return path


@pytest.mark.parametrize("sent", ["../../etc/page.jpg", r"C:\Users\me\page.jpg", "pa\0ge.jpg"])
def test_a_file_name_loses_its_folders(sent):
    assert formats.safe_name(sent, "in.jpg") == formats.sent_name(sent) == "page.jpg"


def test_an_output_that_is_cut_short_or_disguised_is_refused(tmp_path):
    port, path = Port(file="out.png"), picture(tmp_path / "out.png", "PNG")
    formats.check_output(port, path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(Invalid, match="cut short"):
        formats.check_output(port, path)
    with pytest.raises(Invalid, match="it is a jpg file"):
        formats.check_output(port, picture(path, "JPEG"))


def test_a_result_in_another_picture_format_must_be_whole_and_its_labels_exact(tmp_path):
    labels, path = Port(file="out.tif", classes={"1": "ink"}), tmp_path / "out"
    formats.check_output(labels, picture(path, "TIFF", compression="tiff_lzw"))
    formats.check_output(Port(file="out.tif"), picture(path, "TIFF", compression="jpeg"))
    with pytest.raises(Invalid, match="compression alters labels"):
        formats.check_output(labels, path)
    path.write_bytes(picture(path, "JPEG").read_bytes()[:-20])
    with pytest.raises(Invalid, match="cut short"):
        formats.check_output(Port(file="out.jpg"), path)
