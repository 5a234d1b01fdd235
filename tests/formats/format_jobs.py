"""Jobs for stored runs beyond those of `kinds.py`. Each writes its files, and returns overrides and a data path."""

from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
from support import TINY_TIMM, write_photos, write_table
from texts import write_text

ENSEMBLE = "model=ensemble", "model.width=4", "model.members=2", "model.bins=2", "model.waves=1", "model.depth=1"
MLP = "model=mlp", "model.width=4", "model.bins=0"
COLORS = "red", "green", "blue"


def build_job(option, path, *overrides):
    return [f"data={option}", f"data.path={path}", "precision=fp32", *overrides], path


def write_ensemble_job():
    Path("data").mkdir()
    frame = write_table("data/table.csv", patient=[f"P{index // 3:02}" for index in range(120)])
    pd.concat([frame, frame[:20]]).to_csv("data/table.csv", index=False)
    return build_job("table", "data/table.csv", "data.target=grade", *ENSEMBLE)


def write_mixed_job():
    write_photos("data/photos", count=16)
    photos = [f"photos/{color}/{color}{index}.png" for index in range(16) for color in COLORS]
    reviews = [f"this is review number {index} here {'好難'[index % 2] * 3}" for index in range(48)]
    write_table("data/table.csv", 48, photo=photos, review=reviews)
    encoders = f"model.image_encoder={TINY_TIMM}", "model.text_encoder=tiny/bert"
    return build_job("table", "data/table.csv", "data.target=grade", *ENSEMBLE, *encoders)


def write_photo_encoder_job():
    write_photos("data/photos")
    return build_job("folder", "data/photos", "model=timm", f"model.name={TINY_TIMM}", "data.size=32", "batch_size=8")


def write_text_encoder_job():
    Path("data").mkdir()
    write_text("text")
    Path("data.txt").replace("data/text.csv")
    return build_job("text", "data/text.csv", "model=huggingface", "model.name=tiny/bert", "data.limit=60")


def write_multi_label_job():
    Path("data").mkdir()
    write_table("data/table.csv", tags=["old;near", "", "near", "old", "quiet; old"] * 24)
    return build_job("table", "data/table.csv", "data.target=tags", "data.labels=;", *MLP)


def write_many_series_job():
    Path("data").mkdir()
    generator = np.random.RandomState(0)
    frame = pd.DataFrame(
        {"store": np.repeat(["a", "b", "c"], 70), "day": [*pd.bdate_range("2024-01-01", None, 70)] * 3}
    )
    frame["price"] = generator.uniform(1, 2, 210).round(2)
    frame["holiday"] = generator.choice(["", "", "", "fair"], 210)
    frame["units"] = (100 / frame["price"] + generator.randn(210)).round(1)
    frame.drop([5, 100]).to_csv("data/sales.csv", index=False)
    settings = "data.target=units", "data.horizon=2", "data.known=[price,holiday]", "data.window=10"
    return build_job("series", "data/sales.csv", *settings, "model=linear")


def write_spellings_job():
    """A table whose columns and rows depend on the inference rules of the release that reads it."""
    Path("data").mkdir()
    generator = np.random.RandomState(0)
    columns = {
        "quality": generator.choice(["Poor", "Average", "Good"], 200),
        "change": generator.randint(-3, 4, 200),
        "income": np.sort(generator.randint(61_000, 140_000, 200)),
        "monthly_salary": generator.randint(20_000, 50_000, 200),
        "product_id": [f"P{index:02}" for index in generator.randint(20, size=200)],
        "rate": [f"{value}%" for value in generator.randint(5, 80, 200)],
        "views": [f"{value / 1000}k" if value > 999 else value for value in generator.randint(3000, size=200)],
        "member": generator.choice(["TRUE", "FALSE", "1"], 200),
        "gas": np.where(generator.rand(200) < 0.1, 99, generator.rand(200).round(2)),
        "城市": generator.choice(["北京市", "广州市", "深圳市"], 200),
        "score": generator.randint(-3, 4, 200) + 0.5 * generator.randint(2, size=200),
    }
    pd.DataFrame(columns).to_csv("data/table.csv", index=False, encoding="gbk", sep=";", decimal=",")
    return build_job("table", "data/table.csv", "data.target=score", *MLP)


def write_photo_table_job():
    """Wide photos, near copies and 16-bit frames, with a numeric label and a column beside it."""
    Path("data/photos").mkdir(parents=True)
    generator = np.random.RandomState(0)
    for index in range(12):
        picture = PIL.Image.fromarray(generator.randint(0, 256, (4, 4, 3), np.uint8)).resize((48, 16))
        picture.save(f"data/photos/{3 * index}.jpg", quality=80)
        picture.save(f"data/photos/{3 * index + 1}.jpg", quality=95)
        PIL.Image.fromarray(generator.randint(0, 9000, (8, 8), np.uint16)).save(f"data/photos/{3 * index + 2}.png")
    frame = pd.DataFrame({"id": range(36), "age": generator.rand(36).round(2), "score": [1.5, 1.5, 2.5] * 12})
    frame.to_csv("data/photos.csv", index=False)
    return build_job("folder", "data/photos.csv", "data.target=score", "data.size=8", *MLP, "batch_size=8")


JOBS = {
    "ensemble": write_ensemble_job,
    "mixed": write_mixed_job,
    "photo_encoder": write_photo_encoder_job,
    "text_encoder": write_text_encoder_job,
    "multi_label": write_multi_label_job,
    "many_series": write_many_series_job,
    "spellings": write_spellings_job,
    "photo_table": write_photo_table_job,
}
