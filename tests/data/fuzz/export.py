"""Writes the archives and pictures that the fuzz targets start from."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

folder = Path(__file__).parent
colours = np.random.default_rng(1).integers(0, 256, (4, 6, 3), dtype=np.uint8)
picture = Image.fromarray(colours)
turned = Image.Exif()
turned[ExifTags.Base.Orientation] = 6

np.savez(folder / "stored.seed.npz", np.asfortranarray(colours[0], ">f4"))
np.savez_compressed(folder / "compressed.seed.npz", a=colours, b=colours[0].astype(np.int64))
picture.save(folder / "turned.seed.png", exif=turned)
picture.convert("RGBA").save(folder / "opaque.seed.png", compress_level=0)
picture.quantize(4).save(folder / "palette.seed.png")
Image.fromarray(colours[..., 0].astype(np.uint16) * 257).save(folder / "deep.seed.png")
picture.save(folder / "turned.seed.jpg", exif=turned, optimize=True)
picture.convert("L").save(folder / "progressive.seed.jpg", progressive=True)
