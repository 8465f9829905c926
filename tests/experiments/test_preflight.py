import pytest

from followspot.base.errors import UserError
from followspot.calibration.display_checks import DisplayChecks, check_vsync
from followspot.calibration.refresh import Refresh
from followspot.calibration.rig import Luminance, Readings, nominal_rig
from followspot.experiments.session.preflight import check_folder, judge_rig

REFRESH = Refresh(rate=60, jitter_ms=0.1, vsync=True, fixed=True)
DISPLAY = DisplayChecks((check_vsync(REFRESH),), REFRESH)
BENT = Readings(levels=(0, 186, 255), luminances=(0, 80, 100))


@pytest.mark.parametrize(
    ("luminance", "item"),
    [
        (Luminance(source="simulated", gamma=2.2), "Luminance"),
        (Luminance(source="typed", gamma=2.2, verification=BENT), "Linearity"),
    ],
)
def test_a_failed_calibration_allows_only_a_rehearsal(luminance, item):
    rig = nominal_rig().model_copy(update={"luminance": luminance})
    with pytest.raises(UserError, match=item):
        judge_rig(DISPLAY, rig, rehearsal=False)
    (verdict,) = judge_rig(DISPLAY, rig, rehearsal=True)
    assert verdict.startswith(item)


def test_a_calibration_with_only_warnings_allows_a_session():
    assert judge_rig(DISPLAY, nominal_rig(), rehearsal=False) == ()


def test_trying_a_folder_leaves_nothing_in_it(tmp_path):
    check_folder(tmp_path / "new" / "data")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Nothing can be written"):
        check_folder(tmp_path / "file")
