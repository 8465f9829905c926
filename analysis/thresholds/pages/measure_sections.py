"""The sections of a participant's report on the model-free measures and on contrasts."""

from ...document.page import Block, Bullets, Picture, Table
from ..contrasts import QUANTITIES
from ..participant import ParticipantResult
from . import measure_figures, measure_prose, prose


def measure_blocks(result: ParticipantResult) -> list[Block]:
    measures = result.measures
    if measures is None:
        return []
    name = result.condition_name
    conditions, most = len(measures.data.conditions), measure_figures.MOST_CURVES
    some = f" {most} of the {conditions} conditions are shown." if conditions > most else ""
    table = (
        "Estimates [95% interval], with no model of the observer. Latency, peak and width (at half "
        "height) are those of the correlogram. Gain is how far the response finally moves for each "
        "unit that the target moves. The latency includes that of the display and the device."
    )
    correlograms = (
        "Correlograms by condition, with 95% bands: how the response's movement follows the "
        f"target's.{some}"
    )
    frequency = (
        "Frequency response from target to response by condition, with 95% bands. Coherence is the "
        "share of the response at a frequency that the target explains. A phase is drawn where its "
        f"band spans less than half a turn.{some}"
    )
    blocks: list[Block] = [
        Table(measure_prose.measure_rows(result), table),
        Bullets([str(check) for check in measures.checks if check.status == "note"]),
        Picture(
            "measured-correlograms", measure_figures.plot_correlograms(measures, name), correlograms
        ),
    ]
    if any(len(cell.frequency_response.frequencies) for cell in measures.cells.values()):
        figure = measure_figures.plot_frequency_response(measures, name)
        blocks.append(Picture("frequency-response", figure, frequency))
    return blocks


def contrast_blocks(result: ParticipantResult) -> list[Block]:
    blocks: list[Block] = []
    for quantities in (QUANTITIES[:2], QUANTITIES[2:]):  # Sigma and latency, and then the rest.
        title, rows = measure_prose.contrast_rows(result, quantities)
        caption = f"{title}, with 95% intervals. Values are differences, unless headed as ratios."
        if any(str(cell).endswith("]†") for cell in rows.to_numpy().flat):
            caption += f" {prose.DOUBT_MARK}"
        blocks += [] if rows.empty else [Table(rows, caption)]
    return blocks
