"""Sentences for a methods section, with every number taken from the rig."""

from collections.abc import Mapping
from typing import Any

from ..base.toml import validate
from .rig import Geometry, Luminance, Measurement, Pointer, Rig, Timing


def rig_methods(rig: Rig | Mapping[str, Any]) -> str:
    """A plain-text paragraph on a rig, or on the copy of one in a recording's sidecar."""
    if not isinstance(rig, Rig):
        rig = validate(dict(rig), Rig, "The recording's rig")
    if rig.nominal:
        return (
            "No display was calibrated: sizes and times assume "
            f"{rig.arcmin_per_pixel:.2f} arcmin per pixel and {rig.refresh_rate:g} Hz."
        )
    sentences = [
        _geometry(rig.geometry) if rig.geometry else "",
        _timing(rig.timing) if rig.timing else "",
        _luminance(rig.luminance) if rig.luminance else "",
        _pointer(rig.pointer) if rig.pointer else "",
    ]
    return " ".join(filter(None, sentences))


def _dated(measurement: Measurement) -> str:
    return f" on {measurement.date}" if measurement.date else ""


def _geometry(geometry: Geometry) -> str:
    columns, rows = geometry.resolution
    return (
        f"Stimuli were shown on a {geometry.width_cm:.1f} × {geometry.height_cm:.1f} cm display of "
        f"{columns} × {rows} pixels, viewed from {geometry.distance_cm:g} cm, so that a pixel at "
        f"the centre subtended {60 / geometry.pixels_per_degree:.2f} arcmin."
    )


def _timing(timing: Timing) -> str:
    text = f"The refresh rate was {timing.refresh_rate:.2f} Hz"
    if not timing.vsync:
        text += " (nominal: vertical synchronisation was absent at calibration)"
    elif timing.jitter_ms is not None:
        text += f" (measured{_dated(timing)}; SD of frame intervals {timing.jitter_ms:.2f} ms)"
    if timing.latency_ms is not None:
        text += f", and the display latency {timing.latency_ms:g} ms"
    return f"{text}."


def _luminance(luminance: Luminance) -> str:
    gamma = f"{luminance.gamma:.2f}"
    if luminance.source in ("assumed", "simulated"):
        return f"Luminance was not measured; the output was linearised for a gamma of {gamma}."
    if luminance.source == "perceptual":
        return (
            f"No photometer was used: the output was linearised for a gamma of {gamma}, "
            f"estimated by eye{_dated(luminance)} by matching greys to fine stripes."
        )
    count = f" at {len(set(luminance.readings.levels))} grey levels" if luminance.readings else ""
    instrument = f" ({luminance.instrument})" if luminance.instrument else ""
    text = f"Luminance was measured{count}{instrument}{_dated(luminance)}"
    if luminance.black is not None and luminance.white is not None:
        text += f" and ranged from {luminance.black:.2f} to {luminance.white:.1f} cd/m²"
    text += f" (gamma {gamma}); the output was linearised in software"
    if luminance.linearity_error is not None:
        text += (
            ", and when measured again it was linear to within "
            f"{luminance.linearity_error:.1%} of full scale"
        )
    return f"{text}."


def _pointer(pointer: Pointer) -> str:
    facts = []
    if pointer.polling_rate is not None:
        facts.append(f"reported its position at about {pointer.polling_rate:.0f} Hz")
    if pointer.acceleration is not None:
        facts.append(f"moved {pointer.acceleration:.2f} times as far in fast strokes as in slow")
    return f"The mouse {' and '.join(facts)}." if facts else ""
