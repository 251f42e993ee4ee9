"""Archives, pictures and session files as people save them, against NumPy and Pillow."""

import io
import re
import struct
import zipfile
import zlib

import numpy as np
import onnx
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


def test_any_member_of_an_archive_can_be_chosen(shell):
    arrays = {"input:0": GREY, "test/x": GREY + 1.0, "old.npz:x": GREY + 2.0}
    np.savez(shell / "a:b.npz", **arrays)
    for name, x in arrays.items():
        expect(shell, f"a:b.npz:{name}", ["n", 6], x)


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


def jpeg_of(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", subsampling=0, **options)
    return file.getvalue()


def test_exif_may_follow_other_segments(shell):
    exif = Image.Exif()
    exif[0x0112] = 6
    plain, data = jpeg_of(COLOURS), exif.tobytes()
    segments = b"".join(
        b"\xff\xe1" + struct.pack(">H", len(part) + 2) + part for part in (b"XMP\0", data)
    )
    frame = plain.index(b"\xff\xc0")
    (shell / "a.jpg").write_bytes(plain[:frame] + segments + plain[frame:])
    pixels = np.asarray(ImageOps.exif_transpose(Image.open(shell / "a.jpg")))
    expect(shell, "a.jpg:byte", [6, 4, 3], pixels)


def test_padding_is_read_past_and_hides_no_damage(shell):
    plain = jpeg_of(np.tile(COLOURS, (4, 4, 1)))
    tables = plain.index(b"\xff\xdb")
    padded = plain[:tables] + b"xy" + plain[tables:-2] + bytes(40) + plain[-2:]
    (shell / "a.jpg").write_bytes(padded)
    expect(shell, "a.jpg:byte", [16, 24, 3], np.asarray(Image.open(io.BytesIO(plain))))
    for damaged in (padded[:-150], padded[:-150] + plain[-2:], plain[:-2] + plain[-60:]):
        (shell / "a.jpg").write_bytes(damaged)
        assert "it is damaged" in shell.refuse(*RUN, "a.jpg:byte")


def test_a_png_of_16_bits_keeps_its_samples(shell):
    samples = np.array([[0, 1000], [4095, 65535]], np.uint16)
    Image.fromarray(samples).save(shell / "a.png")
    expect(shell, "a.png:raw", [2, 2], samples)
    expect(shell, "a.png:byte", [2, 2], samples / 257)
    model = onnx.load(shell / "model.onnx")
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.elem_type = onnx.TensorProto.UINT16
    onnx.save(model, shell / "model.onnx")
    shell.succeed(*RUN, "a.png")
    np.testing.assert_array_equal(np.load(shell / "y.npy"), samples, strict=True)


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


@pytest.mark.parametrize("name", ["x.npy", "x.csv", "model.onnx"])
def test_a_file_too_large_for_memory_is_named(shell, name):
    declare(shell, ["n"])
    np.save(shell / "x.npy", np.zeros(3))
    with open(shell / name, "ab") as file:
        file.truncate(1 << 30)
    words = ["check", "model.onnx", "--input", "x.csv" if name == "x.csv" else "x.npy"]
    shell.start(*words, prefix=["prlimit", "--data=300000000"]).expect(2, name, "memory")


def test_results_are_for_their_owner_alone_and_a_size_limit_is_an_error(shell):
    declare(shell, ["n"])
    np.save(shell / "x.npy", np.zeros(2000))
    (shell / "y.npy").touch()
    (shell / "y.npy").chmod(0o666)
    shell.succeed(*RUN, "x.npy", "--stats=stats.json")
    shell.succeed("check", "model.onnx", "--input=x.npy", "--json=check.json")
    for name in ("y.npy", "stats.json", "check.json"):
        assert (shell / name).stat().st_mode & 0o777 == 0o600
    limited = shell.start(*RUN, "x.npy", prefix=["prlimit", "--fsize=4096"])
    limited.expect(1, "y.npy", "too large")
    assert np.load(shell / "y.npy").shape == (2000,)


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
    twice = deployment.edited_session("frac_bits = 32", "frac_bits = 32\nFRAC_BITS = 12")
    assert '"frac_bits" in two spellings' in shell.refuse(*deployment.words("bob", twice))
