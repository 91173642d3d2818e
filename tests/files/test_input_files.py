import io
import random
import struct

import pytest
import pyvips
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from diva_platform.errors import Invalid
from diva_platform.files import formats, input_files
from diva_platform.manifests.model import Port
from tests.files.test_formats import picture

JPEG, PNG, ANY = Port(file="in.jpg"), Port(file="in.png"), Port(file="in", formats=("*",))
NOISE = Image.frombytes("RGB", (96, 64), random.Random(1).randbytes(96 * 64 * 3))


def saved(kind, image=NOISE, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def by_libvips(suffix, **options):
    return pyvips.Image.new_from_memory(NOISE.tobytes(), 96, 64, 3, "uchar").write_to_buffer(suffix, **options)


def with_thumbnail(jpeg):
    thumbnail = b"JFXX\0\x10" + saved("JPEG", NOISE.resize((8, 8)))
    return jpeg[:2] + b"\xff\xe0" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + jpeg[2:]


LOSSY = {
    "jpeg": saved("JPEG"),
    "progressive": saved("JPEG", progressive=True),
    "restarts": saved("JPEG", restart_marker_blocks=1),
    "thumbnail": with_thumbnail(saved("JPEG")),
    "webp": saved("WEBP"),
    "webp with metadata": saved("WEBP", xmp=b"VP8L"),
    "jpeg 2000": saved("JPEG2000"),
    "bare jpeg 2000": saved("JPEG2000", no_jp2=True),
    "tiff of jpeg": saved("TIFF", compression="jpeg"),
}
LOSSLESS = {
    "png": saved("PNG"),
    "tiff": saved("TIFF"),
    "lzw": saved("TIFF", compression="tiff_lzw"),
    "tiled bigtiff": by_libvips(".tif", bigtiff=True, tile=True, tile_width=16, tile_height=16),
    "lossless webp": saved("WEBP", lossless=True),
    "lossless webp with metadata": saved("WEBP", lossless=True, xmp=b"odd"),
}
SOUND = LOSSY | LOSSLESS


def check(folder, content, port, **options):
    (path := folder / "upload").write_bytes(content)
    return input_files.check("image", port, "page.x", path, folder, **options)[1]


@pytest.mark.parametrize(
    ("name", "kind", "admitted"),
    [
        ("a b.JPEG", "JPEG", "a b.JPEG"),
        ("scan.tif", "TIFF", "scan.jpg"),
        ("disguised.jpg", "JPEG2000", "disguised.jpg"),
    ],
)
def test_a_jpeg_port_gets_a_real_jpeg(tmp_path, name, kind, admitted):
    name, path = input_files.check("image", JPEG, name, picture(tmp_path / "upload", kind), tmp_path)
    with Image.open(path) as image:
        assert (name, image.format, image.size) == (admitted, "JPEG", (40, 30))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"%PDF-1.4", "a PDF file"), (b"GIF89abroken", "cannot be converted")]
)
def test_a_wrong_upload_is_refused_by_name(tmp_path, content, cause):
    (path := tmp_path / "upload").write_bytes(content)
    with pytest.raises(Invalid, match=f"image: .*page.jpg.*{cause}"):
        input_files.check("image", JPEG, "page.jpg", path, tmp_path)


def test_conversion_keeps_the_resolution_and_lays_transparency_on_white(tmp_path):
    pyramid = [Image.new("RGBA", (side, side)) for side in (40, 20)]
    pyramid[0].save(tmp_path / "upload", "TIFF", dpi=(600, 600), append_images=pyramid[1:], save_all=True)
    with Image.open(input_files.check("image", JPEG, "a.tif", tmp_path / "upload", tmp_path)[1]) as image:
        assert (image.size, image.getpixel((0, 0)), image.info["dpi"]) == ((40, 40), (255, 255, 255), (600, 600))


@pytest.mark.parametrize("kind", SOUND)
def test_a_picture_that_is_cut_short_is_refused_converted_or_not(tmp_path, kind):
    whole = SOUND[kind]
    for port in JPEG, PNG, ANY:
        check(tmp_path, whole, port)
        for size in 30, len(whole) // 2, len(whole) - 40:
            with pytest.raises(Invalid, match=r"image: page\.x cannot be used: it is cut short"):
                check(tmp_path, whole[:size], port)


@pytest.mark.parametrize("kind", SOUND)
@pytest.mark.parametrize("tail", [b"\r\n", bytes(100), b"\0\0\0\x18ftypmp42\xff\xd8\xff\xe1\xff\xff"])
def test_what_follows_a_picture_does_no_harm(tmp_path, kind, tail):
    assert check(tmp_path, SOUND[kind] + tail, ANY).read_bytes().endswith(tail)


@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_a_download_that_left_zeros_is_cut_short(tmp_path, kind):
    with pytest.raises(Invalid, match="cut short"):
        check(tmp_path, SOUND[kind][:2000] + bytes(4 * 2**20), ANY)


def test_a_big_endian_tiff_and_a_second_page_are_followed(tmp_path):
    pages = saved("TIFF", append_images=[NOISE], save_all=True)
    for whole in pages, saved("TIFF", Image.new("I;16B", (40, 30))):
        check(tmp_path, whole, ANY)
        with pytest.raises(Invalid, match="cut short"):
            check(tmp_path, whole[:-100], ANY)


def test_a_whole_tiff_may_overstate_the_size_of_its_one_strip(tmp_path):
    stated = struct.pack("<HHII", 279, 4, 1, len(NOISE.tobytes()))
    assert stated in LOSSLESS["tiff"]
    overstated = LOSSLESS["tiff"].replace(stated, stated[:8] + struct.pack("<I", len(LOSSLESS["tiff"])))
    with Image.open(check(tmp_path, overstated, PNG, labels=True)) as converted:
        assert converted.tobytes() == NOISE.tobytes()
    with pytest.raises(Invalid, match="cut short"):
        check(tmp_path, overstated[:-1], ANY)


@pytest.mark.parametrize(
    "own_tags",
    [
        pytest.param({258: (1, 8), 262: (1, 2), 279: (1, 64 * 64 * 3)}, id="RGB with one number for all its bits"),
        pytest.param({258: (3, 194), 262: (1, 6), 279: (1, 64 * 64 * 3 // 2)}, id="subsampled YCbCr"),
    ],
)
def test_a_tiff_of_one_strip_ends_where_its_samples_end(tmp_path, own_tags):
    # Each tag has a count, and its value or where its values lie.
    tags = {256: (1, 64), 257: (1, 64), 259: (1, 1), 273: (1, 200), 277: (1, 3)} | own_tags
    entries = b"".join(struct.pack("<HHII", tag, 3, *tags[tag]) for tag in sorted(tags))
    head = (b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(194, b"\0") + struct.pack("<3H", 8, 8, 8)
    check(tmp_path, whole := head + bytes(tags[279][1]), ANY)
    with pytest.raises(Invalid, match="cut short"):
        check(tmp_path, whole[:-1], ANY)


def test_converted_labels_have_no_transparent_colour(tmp_path):
    gif = saved("GIF", NOISE.convert("P"), transparency=NOISE.convert("P").getpixel((0, 0)))
    with Image.open(check(tmp_path, gif, PNG, labels=True)) as converted:
        assert not converted.has_transparency_data


def test_the_work_on_one_upload_is_limited(tmp_path):
    budget = formats.Budget(picture_steps=10)
    check(tmp_path, b"\xff\xd8" + b"\xff\xfe\0\2" * 100, ANY, budget=budget)
    assert budget.picture_steps == 0


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(SOUND)), st.dictionaries(st.integers(-200, 200), st.integers(0, 255), max_size=8))
def test_a_damaged_structure_is_judged_without_a_crash(tmp_path_factory, kind, changes):
    content = bytearray(SOUND[kind])
    for position, value in changes.items():
        content[position] = value
    (path := tmp_path_factory.getbasetemp() / "damaged").write_bytes(content)
    fault = formats.picture_fault(path, formats.Budget(), labels=True)
    assert fault is None or fault.startswith("it is ")


@pytest.mark.parametrize("kind", LOSSY)
def test_labels_are_never_taken_from_a_lossy_format(tmp_path, kind):
    for port in PNG, Port(file="in.tif"):
        with pytest.raises(Invalid, match="whose compression alters labels"):
            check(tmp_path, LOSSY[kind], port, labels=True)


@pytest.mark.parametrize("content", [*LOSSLESS.values(), saved("BMP")], ids=[*LOSSLESS, "bmp"])
def test_labels_are_converted_exactly_from_a_lossless_format(tmp_path, content):
    for port in PNG, Port(file="in.webp"):
        with Image.open(check(tmp_path, content, port, labels=True)) as converted:
            assert converted.tobytes() == NOISE.tobytes()


def test_labels_keep_their_values_under_transparency_and_lose_no_bits(tmp_path):
    clear = saved("TIFF", Image.new("RGBA", (4, 4), (0, 0, 8, 0)))
    with Image.open(check(tmp_path, clear, PNG, labels=True)) as converted:
        assert converted.getpixel((0, 0)) == (0, 0, 8)
    deep = pyvips.Image.black(4, 4, bands=3).cast("ushort").copy(interpretation="rgb16").write_to_buffer(".tif")
    for content in deep, saved("TIFF", Image.new("CMYK", (4, 4))):
        with pytest.raises(Invalid, match="its labels would change"):
            check(tmp_path, content, PNG, labels=True)


@pytest.mark.parametrize(("kind", "mode", "label"), [("GIF", "RGB", (0, 0, 8)), ("TIFF", "1", 255)])
def test_converted_labels_are_values_and_not_indices(tmp_path, kind, mode, label):
    with Image.open(check(tmp_path, saved(kind, Image.new(mode, (4, 4), label)), PNG, labels=True)) as converted:
        assert (converted.mode in ("L", "RGB"), converted.getpixel((0, 0))) == (True, label)
