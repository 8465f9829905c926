"""Drawing the blob in noise into a PsychoPy window with one shader, and reading it back."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from psychopy.visual.shaders import compileProgram
from pyglet import gl

from ..base.errors import UserError
from ..calibration.window import Window, window_resolution
from . import noise
from .blob import MEAN, STEPS, Field, Point, Target, noise_sd

VERTEX = "#version 120\nvoid main() { gl_Position = gl_Vertex; }"


class FieldPainter:
    """Draws `blob.grey_image` in the middle of a window. Make one, and keep it."""

    def __init__(self, window: Window, field: Field, levels: NDArray[np.uint8]) -> None:
        self._field = field
        self._count = field.columns + field.rows
        largest = gl.GLint()
        gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE, largest)
        if max(self._count, STEPS) > largest.value:
            raise UserError(
                f"The graphics card's textures stop at {largest.value} elements; "
                "install its driver, or use a smaller field or a larger noise_element."
            )
        source = Path(__file__).with_name("blob.glsl").read_text(encoding="utf-8")
        for name, value in {"SIDE": noise.SIDE, "STEPS": STEPS, "MEAN": MEAN}.items():
            source = source.replace(name, repr(float(value)))
        self._program = compileProgram(VERTEX, source)
        self._textures = {
            "table": _texture(noise.table()),
            "levels": _texture(levels[None] / 255),
            "keys": _texture(np.zeros((1, self._count, 3))),
        }
        self._keys = np.zeros((self._count, 3), np.float32)
        corner, resolution = _corner(window, field.size), np.array(window_resolution(window))
        self._rectangle = (np.array([corner, corner + field.size]) / resolution * 2 - 1).ravel()

        gl.glUseProgram(self._program)
        for unit, name in enumerate(self._textures):
            gl.glUniform1i(self._uniform(name), unit)
        gl.glUniform2f(self._uniform("corner"), *corner)
        gl.glUniform2f(self._uniform("elements"), field.columns, field.rows)
        gl.glUniform1f(self._uniform("element"), field.element)
        gl.glUseProgram(0)

    def draw(self, target: Target | None, position: Point, seed: Sequence[int], frame: int) -> None:
        gl.glUseProgram(self._program)
        gl.glUniform2f(self._uniform("position"), *position)
        gl.glUniform1f(self._uniform("noise_sd"), noise_sd(self._field, target))
        gl.glUniform1f(self._uniform("amplitude"), target.amplitude if target else 0.0)
        gl.glUniform1f(self._uniform("width"), target.width if target else 1.0)
        gl.glUniform1i(self._uniform("disc"), target is not None and target.shape == "disc")
        self._bind(list(self._textures.values()))
        self._keys[:, :2] = noise.keys(seed, frame // self._field.hold, self._count)
        gl.glTexSubImage2D(
            gl.GL_TEXTURE_2D, 0, 0, 0, self._count, 1, gl.GL_RGB, gl.GL_FLOAT, self._keys.ctypes
        )
        gl.glRectf(*self._rectangle)
        self._bind([0] * len(self._textures))
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glUseProgram(0)

    def _uniform(self, name: str) -> int:
        return gl.glGetUniformLocation(self._program, name.encode())

    @staticmethod
    def _bind(textures: list[int]) -> None:
        """Bind one texture to each unit, leaving the last unit active."""
        for unit, texture in enumerate(textures):
            gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
            gl.glBindTexture(gl.GL_TEXTURE_2D, texture)


def read_centre(window: Window, size: tuple[int, int]) -> NDArray[np.uint8]:
    """The middle of what has been drawn since the last flip: (rows from the bottom, columns, RGBA).

    This is several times quicker than PsychoPy's grab of the whole window.
    """
    pixels = np.empty((size[1], size[0], 4), np.uint8)
    gl.glReadBuffer(gl.GL_BACK)
    gl.glReadPixels(*_corner(window, size), *size, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes)
    return pixels


def _corner(window: Window, size: tuple[int, int]) -> NDArray[np.int64]:
    return (np.array(window_resolution(window)) - size) // 2


def _texture(values: NDArray[np.floating]) -> int:
    """A float texture, grey or RGB, that is read exactly: no filtering, and repeating."""
    data = np.ascontiguousarray(values, np.float32)
    stored, layout = (
        (gl.GL_RGB32F_ARB, gl.GL_RGB)
        if data.ndim == 3
        else (gl.GL_LUMINANCE32F_ARB, gl.GL_LUMINANCE)
    )
    name = gl.GLuint()
    gl.glGenTextures(1, ctypes.byref(name))
    gl.glBindTexture(gl.GL_TEXTURE_2D, name)
    gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
    gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MAG_FILTER, gl.GL_NEAREST)
    rows, columns = data.shape[:2]
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, stored, columns, rows, 0, layout, gl.GL_FLOAT, data.ctypes)
    gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
    return name.value
