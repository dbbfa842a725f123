"""Style ranking, the automatic style size and the feature cache."""

import numpy as np
from PIL import Image
from scipy.stats import kendalltau

from devtools.helpers import add_alpha, create_disk_mask, create_photo, require_reference_file
from devtools.ratings import load_mean_ratings, load_rated_painting, load_rated_photo
from scumble import advise
from scumble.analysis import ranking
from scumble.analysis.features import RATED_SIZES
from scumble.io.styles import list_styles, load_style_pixels

from .images import ASTRONAUT, CAT, EMPTY_STYLE, STRIPED_STYLE


def test_listed_styles_are_ranked_in_descending_order():
    entries = advise(CAT)
    assert {entry["style"] for entry in entries} == set(list_styles())
    assert len({entry["style_size"] for entry in entries}) > 1
    ratings = [entry["rating"] for entry in entries]
    assert ratings == sorted(ratings, reverse=True)


def test_default_style_size_is_the_advised_size(stylizer):
    entries = advise(CAT)
    for entry in entries[0], entries[-1]:
        default = stylizer.paint(create_photo(), entry["style"], stroke_scale=1)
        explicit = stylizer.paint(
            create_photo(), entry["style"], stroke_scale=1, style_size=entry["style_size"]
        )
        assert default.style_size == entry["style_size"]
        assert np.array_equal(default.layer, explicit.layer)


def test_ratings_prefer_varied_styles_and_depend_only_on_the_region():
    styles = {"varied": load_style_pixels("cubist"), "empty": EMPTY_STYLE, "stripes": STRIPED_STYLE}
    mask = create_disk_mask(CAT, 0.2)
    ratings = advise(CAT, styles, mask)
    assert ratings[0]["style"] == "varied"
    assert ratings != advise(CAT, styles)
    assert ratings == advise(np.where(mask[..., None], CAT, ASTRONAUT), styles, mask)
    assert ratings == advise(add_alpha(CAT, mask).astype(np.uint16) * 257, styles)


def test_style_features_are_cached_until_the_file_changes(tmp_path, monkeypatch):
    path = tmp_path / "style.png"
    Image.fromarray(STRIPED_STYLE).save(path)
    ratings = advise(CAT, [path])
    with monkeypatch.context() as patch:
        patch.setattr(ranking, "extract_style_features", None)  # a cache miss raises TypeError
        assert advise(CAT, [path]) == ratings
    Image.fromarray(EMPTY_STYLE).save(path)
    assert advise(CAT, [path]) != ratings


def test_bundled_parameters_match_the_current_features():
    dataset = require_reference_file("data/rated")
    styles = {str(index): load_rated_painting(dataset, index) for index in range(0, 50, 3)}
    entries, mean_ratings = advise(load_rated_photo(dataset, 4), styles), load_mean_ratings(dataset)[4]
    expected = [
        mean_ratings[int(entry["style"]), RATED_SIZES.index(entry["style_size"])] for entry in entries
    ]
    assert kendalltau([entry["rating"] for entry in entries], expected)[0] > 0.45
