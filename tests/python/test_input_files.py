"""Archives, pictures and session files as people save them, against NumPy and Pillow."""

import io
import re
import struct
import zipfile
import zlib

import numpy as np
import pytest
from command_support import ANSWER, deploy_layer, node, save_model
from PIL import Image, ImageOps

COLOURS = np.random.default_rng(10).integers(0, 256, (4, 6, 3), np.uint8)
GREY = COLOURS[..., 0]
RUN = ["run", "model.onnx", "--output=y.npy", "--protocol=plain", "--input"]


def declare(shell, shape):
    save_model(shell / "model.onnx", [node("Identity", "x", "y")], {"x": shape}, {"y": shape})


def expect(shell, name, shape, wanted):
    declare(shell, shape)
    shell.succeed(*RUN, name)
    np.testing.assert_allclose(np.load(shell / "y.npy"), np.float32(wanted), atol=1e-4, strict=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_its_only_array_or_the_chosen_one(shell, save):
    x = np.asfortranarray(GREY.astype(">i2"))
    save(shell / "one.npz", x)
    save(shell / "two.npz", first=x, second=x + 1.5)
    expect(shell, "one.npz", ["n", 6], x)
    expect(shell, "x=two.npz:second", ["n", 6], x + 1.5)
    for name in ("two.npz", "two.npz:third"):
        assert 'it holds "first", "second"; choose one' in shell.refuse(*RUN, name)
    whole = (shell / "one.npz").read_bytes()
    for damaged in (whole[:-30], whole[:150] + bytes([whole[150] ^ 1]) + whole[151:], b""):
        (shell / "bad.npz").write_bytes(damaged)
        assert "cannot read the archive bad.npz" in shell.refuse(*RUN, "bad.npz")


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGB", {}), ("a.PNG", "RGBA", {}), ("a.png", "P", {}), ("a.png", "L", {}),
        ("a.png", "1", {}), ("a.jpg", "RGB", {}), ("a.jpeg", "L", {"progressive": True}),
        ("a.jpg", "RGB", {"format": "PNG"}),
    ],
)  # fmt: skip
def test_a_picture_has_pillows_pixels(shell, name, mode, options):
    Image.fromarray(COLOURS).convert(mode).save(shell / name, subsampling=0, **options)
    pixels = np.asarray(Image.open(shell / name).convert("RGB"))
    expect(shell, f"{name}:byte", ["n", 4, 6, 3], pixels[None])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(shell, orientation):
    exif, name = Image.Exif(), "a.jpg" if orientation % 2 == 0 else "a.png"
    exif[0x0112] = orientation
    Image.fromarray(COLOURS).save(shell / name, exif=exif, subsampling=0)
    pixels = np.asarray(ImageOps.exif_transpose(Image.open(shell / name)))
    expect(shell, f"{name}:byte", pixels.shape, pixels)


def test_a_picture_takes_the_models_layout_and_the_chosen_scale(shell):
    Image.fromarray(COLOURS).save(shell / "colours.png")
    Image.fromarray(GREY.astype(np.uint16) * 257).save(shell / "grey.png")
    normal = (COLOURS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expect(shell, "colours.png:imagenet", ["n", 3, "h", "w"], normal.transpose(2, 0, 1)[None])
    expect(shell, "grey.png:unit", ["n", 1, 4, 6], GREY[None, None] / 255)
    expect(shell, "grey.png:signed", ["n", 4, 6], GREY[None] / 127.5 - 1)
    expect(shell, "grey.png:byte", ["n", 24], GREY.reshape(1, -1))


def test_what_a_picture_leaves_open_is_refused(shell):
    Image.fromarray(COLOURS).save(shell / "colours.png")
    Image.fromarray(GREY).save(shell / "grey.jpg")
    Image.fromarray(np.dstack([COLOURS, GREY])).save(shell / "clear.png")
    Image.fromarray(COLOURS).convert("CMYK").save(shell / "print.jpg")
    Image.fromarray(COLOURS[:3]).save(shell / "wide.png")
    (shell / "short.jpg").write_bytes((shell / "grey.jpg").read_bytes()[:-10])
    (shell / "text.png").write_text("1,2")
    declare(shell, ["n", 1, 4, 6])
    for name, message in {
        "grey.jpg": "does not say how its pixels are scaled",
        "grey.jpg:imagenet": "is for three colours",
        "colours.png:unit": "convert it to grey",
        "wide.png:unit": "3 rows of 6 pixels",
        "clear.png:unit": "transparent pixels",
        "print.jpg:unit": "CMYK",
        "short.jpg:unit": "it is damaged",
        "text.png:unit": "neither PNG nor JPEG",
    }.items():
        assert message in shell.refuse(*RUN, name)


def test_a_tiny_file_that_declares_a_huge_array_is_refused_in_little_memory(shell):
    header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000, 6)}"
    npy = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header
    (shell / "x.npy").write_bytes(npy)
    with zipfile.ZipFile(shell / "x.npz", "w") as archive:
        archive.writestr("x.npy", npy)
    picture = io.BytesIO()
    Image.fromarray(GREY).save(picture, "PNG")
    png = picture.getvalue()
    chunk = b"IHDR" + struct.pack(">II", 8000, 8000) + png[24:29]
    (shell / "x.png").write_bytes(
        png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]
    )
    declare(shell, ["n", 6])
    for name in ("x.npy", "x.npz", "x.png:unit"):
        shell.start(*RUN, name, prefix=["prlimit", "--data=300000000", "--cpu=5"]).expect(2)


def test_a_packed_file_is_judged_before_it_is_unpacked(shell):
    np.savez_compressed(shell / "x.npz", np.zeros((4, 2**24), np.uint8))
    Image.new("1", (8000, 8000)).save(shell / "x.png")
    declare(shell, ["n", 6])
    capped = ["prlimit", "--data=60000000", "--cpu=5"]
    shell.start(*RUN, "x.npz", prefix=capped).expect(2, "has the shape [4, 16777216]")
    shell.start(*RUN, "x.png:unit", prefix=capped).expect(2, "8000 rows of 8000 pixels")
    declare(shell, ["n", "width"])
    for name in ("x.npz", "x.png:unit"):
        process = shell.start("check", "model.onnx", "--input", name, prefix=capped)
        process.expect(2, "do not fit in memory")


def test_a_long_archive_is_read_to_its_checksum(shell):
    x = np.arange(300_000, dtype=np.float32)
    np.savez_compressed(shell / "x.npz", x)
    expect(shell, "x.npz", ["n"], x)
    np.savez(shell / "x.npz", x)
    damaged = bytearray((shell / "x.npz").read_bytes())
    damaged[-1000] ^= 1
    (shell / "x.npz").write_bytes(damaged)
    assert "damaged" in shell.refuse(*RUN, "x.npz")


def test_a_session_file_may_have_any_spacing_and_letter_case(shell):
    deployment = deploy_layer(shell)
    text = (shell / "session.toml").read_text()
    text = re.sub(
        r'^(\[+\w+|\w+)|"(beaver|holder|stochastic)"', lambda x: x[0].upper(), text, flags=re.M
    )
    text = re.sub(r' = "(.*)"', r'\t=" \1 "', text)
    (shell / "loud.toml").write_text("\ufeff" + text.replace("\n", "\r\n  "))
    for process in deployment.start_all(bob=["--session=loud.toml"]).values():
        process.expect(0)
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-4)
    twice = deployment.edited_session("frac_bits = 16", "frac_bits = 16\nFRAC_BITS = 12")
    assert '"frac_bits" in two spellings' in shell.refuse(*deployment.words("bob", twice))
