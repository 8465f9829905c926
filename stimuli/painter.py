"""Drawing a target in noise into a PsychoPy window with one shader, and reading it back."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from psychopy.visual.shaders import compileProgram
from pyglet import gl

from ..base.errors import UserError
from ..calibration.window import Window, window_resolution
from . import noise
from .blob import MEAN, STEPS, Field, Point, noise_sd
from .own import Look, Stimulus
from .shapes import SHAPES, Floats, Target

VERTEX = "#version 120\nvoid main() { gl_Position = gl_Vertex; }"
DOT = """#version 120
uniform vec3 colour, circle;
void main() {
    if (distance(gl_FragCoord.xy, circle.xy) > circle.z) discard;
    gl_FragColor = vec4(colour, 1.0);
}"""
SAMPLERS = ("table", "levels", "picture", "keys")
NO_TARGET = Target("blob", 1.0, 0.0)


class Painter:
    """Draws `blob.grey_image` in the middle of a window. Make one, and keep it.

    What a field or a target needs is made when it is first drawn. ``mean`` is the light that a
    contrast of 1 adds.
    """

    def __init__(
        self,
        window: Window,
        levels: NDArray[np.uint8],
        own: Stimulus | None = None,
        mean: float = MEAN,
    ) -> None:
        self._window, self._own, self._mean = window, own, mean
        self._resolution = window_resolution(window)
        self._tables = [_texture(noise.table()), _texture(levels[None] / 255)]
        self._program, self._keys = cache(_field_program), cache(_key_texture)
        self._dot = _Program(DOT)
        self._pictures: dict[int, int] = {}
        if own:
            own.prepare(window)
            self._layer, self._buffer = _layer(self._resolution)

    def draw(
        self,
        field: Field,
        target: Target | None,
        position: Point,
        seed: Sequence[int],
        frame: int,
        beside: tuple[Target, Point] | None = None,
    ) -> None:
        """``beside`` is a second copy of the lab's own stimulus."""
        shown = target or NO_TARGET
        amplitude = [shown.amplitude * gun for gun in shown.colour]
        picture, texels = 0, (1, 1)
        if shown.shape == "own":
            with self._on_layer():
                for copy in filter(None, [(shown, position), beside]):
                    self._draw_own(*copy)
            picture, texels, amplitude = self._layer, self._resolution, [self._mean] * 3
        elif shown.image is not None:
            if id(shown.image) not in self._pictures:
                self._pictures[id(shown.image)] = _texture(shown.image)
            picture, texels = self._pictures[id(shown.image)], shown.image.shape[:2]

        (width, height), (wide, high) = self._resolution, field.size
        left, bottom = (width - wide) // 2, (height - high) // 2
        self._program(shown.shape).use(
            corner=(left, bottom),
            elements=(field.columns, field.rows),
            element=(field.element,),
            noise_sd=(noise_sd(field, target),),
            position=position,
            turn=shown.turn,
            amplitude=amplitude,
            width=(shown.width,),
            wavelength=(shown.wavelength,),
            phase=(shown.phase,),
            texels=texels,
        )
        count = field.columns + field.rows
        texture, keys = self._keys(count)
        _bind([*self._tables, picture, texture])
        keys[:, :2] = noise.keys(seed, frame // field.hold, count)
        gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, 0, count, 1, gl.GL_RGB, gl.GL_FLOAT, keys.ctypes)
        self._fill(left, bottom, wide, high)
        _bind([0] * len(SAMPLERS))
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glUseProgram(0)

    def draw_dot(self, position: Point, diameter: float, colour: Sequence[float]) -> None:
        """A dot, for a fraction of the work of PsychoPy's. ``colour`` is from 0 to 1."""
        radius = max(diameter / 2, 0.71)  # It then covers the centre of some pixel.
        x, y = (at + side / 2 for at, side in zip(position, self._resolution, strict=True))
        self._dot.use(colour=colour, circle=(x, y, radius))
        self._fill(x - radius, y - radius, 2 * radius, 2 * radius)
        gl.glUseProgram(0)

    def _fill(self, left: float, bottom: float, wide: float, high: float) -> None:
        width, height = self._resolution
        x, y = 2 * left / width - 1, 2 * bottom / height - 1
        gl.glRectf(x, y, x + 2 * wide / width, y + 2 * high / height)

    def added(self, field: Field, target: Target, position: Point) -> Floats:
        """The light that the lab's own stimulus adds to each element, (rows, columns, 3)."""
        pixels = np.empty((field.size[1], field.size[0], 3), np.float32)
        with self._on_layer():
            self._draw_own(target, position)
            corner = _corner(self._window, field.size)
            gl.glReadPixels(*corner, *field.size, gl.GL_RGB, gl.GL_FLOAT, pixels.ctypes)
        elements = pixels.reshape(field.rows, field.element, field.columns, field.element, 3)
        return self._mean * (2 * elements.mean(axis=(1, 3), dtype=float) - 1)

    def _draw_own(self, target: Target, position: Point) -> None:
        assert self._own is not None
        contrast = target.amplitude / self._mean
        self._own.draw(
            Look(
                target.condition, position, target.width, contrast, target.orientation, target.value
            )
        )

    @contextmanager
    def _on_layer(self) -> Iterator[None]:
        """Draw off the screen, in floats, on PsychoPy's colour 0."""
        gl.glBindFramebufferEXT(gl.GL_FRAMEBUFFER_EXT, self._buffer)
        gl.glPushAttrib(gl.GL_COLOR_BUFFER_BIT)
        gl.glClearColor(0.5, 0.5, 0.5, 1.0)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        gl.glPopAttrib()
        try:
            yield
        finally:
            gl.glBindFramebufferEXT(gl.GL_FRAMEBUFFER_EXT, 0)


class _Program:
    """A shader that remembers its uniforms, of which few change between frames."""

    def __init__(self, source: str) -> None:
        self._name = compileProgram(VERTEX, source)
        self._values: dict[str, Sequence[float]] = {}
        gl.glUseProgram(self._name)
        for unit, name in enumerate(SAMPLERS):
            gl.glUniform1i(gl.glGetUniformLocation(self._name, name.encode()), unit)

    def use(self, **uniforms: Sequence[float]) -> None:
        gl.glUseProgram(self._name)
        for name, value in uniforms.items():
            if self._values.get(name) != value:
                setter = (gl.glUniform1f, gl.glUniform2f, gl.glUniform3f)[len(value) - 1]
                setter(gl.glGetUniformLocation(self._name, name.encode()), *value)
        self._values = uniforms


def _field_program(shape: str) -> _Program:
    source = Path(__file__).with_name("field.glsl").read_text(encoding="utf-8")
    for name, value in {"SIDE": noise.SIDE, "STEPS": STEPS, "MEAN": MEAN}.items():
        source = source.replace(name, repr(float(value)))
    return _Program(source.replace("PROFILE", SHAPES[shape].glsl))


def _bind(textures: list[int]) -> None:
    """Bind one texture to each unit, leaving the last unit active."""
    for unit, texture in enumerate(textures):
        gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
        gl.glBindTexture(gl.GL_TEXTURE_2D, texture)


def _key_texture(count: int) -> tuple[int, NDArray[np.float32]]:
    keys = np.zeros((count, 3), np.float32)
    return _texture(keys[None]), keys


def _layer(size: tuple[int, int]) -> tuple[int, gl.GLuint]:
    """A float texture, and the frame buffer that draws into it."""
    texture, buffer = _texture(np.zeros((size[1], size[0], 4), np.float32)), gl.GLuint()
    gl.glGenFramebuffersEXT(1, ctypes.byref(buffer))
    gl.glBindFramebufferEXT(gl.GL_FRAMEBUFFER_EXT, buffer)
    gl.glFramebufferTexture2DEXT(
        gl.GL_FRAMEBUFFER_EXT, gl.GL_COLOR_ATTACHMENT0_EXT, gl.GL_TEXTURE_2D, texture, 0
    )
    gl.glBindFramebufferEXT(gl.GL_FRAMEBUFFER_EXT, 0)
    return texture, buffer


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
    """A float texture, grey, RGB or RGBA, that is read exactly: no filtering, and repeating."""
    data = np.ascontiguousarray(values, np.float32)
    stored, layout = {
        (): (gl.GL_LUMINANCE32F_ARB, gl.GL_LUMINANCE),
        (3,): (gl.GL_RGB32F_ARB, gl.GL_RGB),
        (4,): (gl.GL_RGBA32F_ARB, gl.GL_RGBA),
    }[data.shape[2:]]
    largest = gl.GLint()
    gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE, largest)
    if max(data.shape) > largest.value:
        raise UserError(
            f"The graphics card's textures stop at {largest.value} elements; "
            "install its driver, or use a smaller field or a larger noise_element."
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
