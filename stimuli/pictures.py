"""An image file as a target's profile."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..base.errors import UserError
from .shapes import Floats

MAX_PIXELS = 50_000_000


def load_picture(path: Path, side: int) -> Floats:
    """(side, side, 3): black is -1, white 1, and what is transparent or beside the picture 0.

    The file is taken as sRGB, and is scaled in linear light so that its longer side fits.
    """
    try:
        with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")) as file:
            if file.width * file.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS // 10**6} million pixels")
            picture = ImageOps.exif_transpose(file)
            if picture.mode.startswith("I"):  # Pillow's conversion would clip 16 bits to 8.
                picture = Image.fromarray((np.asarray(picture) // 257).astype(np.uint8))
            *guns, alpha = np.moveaxis(np.asarray(picture.convert("RGBA")), -1, 0)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"The image {path} cannot be read ({cause}); name a PNG or JPEG."
        ) from error
    coded = np.arange(256, dtype=np.float32) / 255
    linear = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    planes = [Image.fromarray((2 * linear[gun] - 1) * coded[alpha]) for gun in guns]
    fitted = [ImageOps.pad(plane, (side, side), Image.Resampling.BILINEAR, 0) for plane in planes]
    return np.dstack([np.asarray(plane, float) for plane in fitted])[::-1]
