from scumble_client import Pick
from scumble_client.plugin.gestures import apply_gesture, cycle_last_choice


def test_exclusion_without_picks_is_ignored():
    assert apply_gesture((), "exclude", (1, 1)) == ()


def test_gestures_accumulate():
    picks = ()
    for gesture, coordinates in [
        ("include", (1, 1)),
        ("include", (0, 0, 9, 9)),
        ("exclude", (2, 2)),
        ("join", (3, 3)),
        ("exclude", (4, 4, 5, 5)),
    ]:
        picks = apply_gesture(picks, gesture, coordinates)
    assert picks == (
        Pick([(1, 1)], [(2, 2)], (0, 0, 9, 9)),
        Pick([(3, 3)]),
        Pick(box=(4, 4, 5, 5), subtract=True),
    )


def test_choice_cycles_upward_and_wraps_around():
    choices = [{"name": "object", "chosen": True}]
    picks = cycle_last_choice((Pick([(1, 1)]), Pick([(2, 2)])), choices)
    assert [pick.choice for pick in picks] == ["best", "whole"]
    assert cycle_last_choice(picks, choices)[-1].choice == "part"
