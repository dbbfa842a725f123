from scumble_client import Pick
from scumble_client.picks import deserialize_picks, serialize_picks


def test_picks_round_trip_through_json():
    picks = [Pick([(1, 2.5)], ["3,4"], (9, 8, 7, 6), "whole"), Pick.parse("1,2", subtract=True)]
    assert deserialize_picks(serialize_picks(picks)) == picks
