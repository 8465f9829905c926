"""Asking for the participant's ID in the rig's own window.

PsychoPy's Qt dialog would abort the whole process on a Linux that lacks one of Qt's libraries.
"""

import time

from ...base.errors import UserError
from ...calibration.rig import Rig
from ...calibration.window import open_window
from ..person import keyboard
from ..recording import participant_label


def ask_participant(rig: Rig, protocol_name: str) -> str:
    typed: list[str] = []
    with open_window(rig) as window:
        from psychopy import visual

        letter = min(rig.resolution) / 30
        screen = visual.TextStim(window, "", height=letter, color="black", wrapWidth=36 * letter)
        # Text events, unlike key names, follow the keyboard's layout and the shift key.
        window.winHandle.push_handlers(
            on_text=lambda text: typed.extend(filter(str.isprintable, text)),
            on_text_motion=lambda motion: _erase(typed, motion),
        )
        note = "Enter: start        Escape: cancel"
        while True:
            text = f"Protocol: {protocol_name}\n\nParticipant ID:  {''.join(typed)}_\n\n{note}"
            if text != screen.text:
                screen.text = text
            screen.draw()
            window.flip()
            time.sleep(0.01)
            keys = [press.key for press in keyboard()]
            if "escape" in keys:
                raise UserError("No participant was named; type an ID, or give --participant.")
            if "return" in keys or "enter" in keys:
                try:
                    return participant_label("".join(typed))
                except UserError as error:
                    note = str(error)


def _erase(typed: list[str], motion: int) -> None:
    from pyglet.window import key

    if motion == key.MOTION_BACKSPACE:
        del typed[-1:]
