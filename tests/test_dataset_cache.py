from support import config, write_table

from trainer.config.settings import Settings
from trainer.training.dataset_cache import DatasetCache
from trainer.training.loading import load_data


def count_rows(cache, *overrides):
    settings = Settings.of(config("data=table", "data.path=table.csv", "data.target=price", *overrides))
    return sum(load_data(settings, cache=cache).sizes.values())


def test_files_are_read_again_unless_a_cache_is_passed():
    cache = DatasetCache()
    write_table(rows=120)
    assert count_rows(cache) == 120
    write_table(rows=80)
    assert count_rows(None) == 80
    assert count_rows(cache) == 120
    assert count_rows(cache, "data.val_size=0.3") == 120  # other splits of the cached rows


def test_cache_holds_only_the_latest_source():
    cache = DatasetCache()
    write_table(rows=120)
    write_table("other.csv", rows=60)
    assert count_rows(cache) == 120
    assert count_rows(cache, "data.path=other.csv") == 60
    write_table(rows=80)
    assert count_rows(cache) == 80
