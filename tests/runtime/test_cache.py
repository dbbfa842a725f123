from devtools.helpers import create_photo
from scumble import Stylizer
from scumble.pipeline.style_cache import StyleCache
from scumble.runtime.cache import ByteCache


def test_the_least_recently_used_entry_is_evicted_and_an_oversized_one_is_rejected():
    cache = ByteCache(35_000)
    for key in "abc":
        cache.put(key, key, 10_000)
    cache.get("a")
    assert cache.put("d", "d", 10_000)
    assert not cache.put("e", "e", 40_000)
    assert [cache.get(key) for key in "abcde"] == ["a", None, "c", "d", None]


def test_the_style_cache_stays_within_its_capacity():
    stylizer = Stylizer()
    stylizer.style_cache = StyleCache(3_000_000)
    for style_size in range(32, 38):
        stylizer.stylize(create_photo(16, 16), "ink", style_size=style_size)
        assert 0 < stylizer.style_cache.size <= 3_000_000
