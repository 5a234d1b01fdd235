"""What a table's spec does not say about a series. It is inferred once, and saved with the run."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from trainer.data.reading import Reading
from trainer.data.timeseries.calendar import Calendar
from trainer.errors import UsageError

LAYOUT_KEY = "series"
WINDOWS_INPUT = "windows"

type TimePart = Literal["date", "counter", "year", "quarter", "month", "week", "day", "clock"]


@dataclass(frozen=True)
class TimeSpec:
    """The columns that give each row its time.

    Attributes:
        columns: By what each holds, the most significant first. With none, the row order is the time.
        uses_local_time: Whether a date with a UTC offset is read on its own clock, and not in UTC.
    """

    columns: dict[TimePart, str] = field(default_factory=dict)
    uses_local_time: bool = True

    @property
    def names(self) -> list[str]:
        return list(self.columns.values())

    @property
    def is_dated(self) -> bool:
        return bool(self.columns) and "counter" not in self.columns


@dataclass(frozen=True)
class KnownSpec:
    """A column of `data.known`.

    Attributes:
        words: The normalized categories seen in training, or None for a column of numbers.
        indicators: By channel name, the category for which that channel is 1.
        blank_is_zero: Whether an empty cell among numbers is 0.
    """

    name: str
    words: list[str] | None = None
    indicators: dict[str, str] = field(default_factory=dict)
    blank_is_zero: bool = False

    @property
    def channels(self) -> list[str]:
        return [self.name] if self.words is None else list(self.indicators)


@dataclass(frozen=True)
class SeriesSpec:
    """How parsed rows become steps and windows. The fields from `step` on are fitted to all of a run's files.

    Attributes:
        channels: The values of a step, in the model's order: columns of numbers, and then indicators.
        step: The median interval between rows.
        calendar: None to fit one to each file, with that `step`.
        series_calendars: By series name, for those that have another frequency.
        mistyped_rows: Indices of the rows left out for a wrong year, once the run's rows are grouped by series.
        min_history: The steps that must precede a forecast origin. None until the steps are split.
        last_seen_times: By series name, the last time before the test split.
    """

    time: TimeSpec
    channels: list[str]
    known: list[KnownSpec] = field(default_factory=list)
    step: float = 1.0
    calendar: Calendar | None = None
    series_calendars: dict[str, Calendar] = field(default_factory=dict)
    mistyped_rows: list[int] = field(default_factory=list)
    season: int = 1
    window: int = 1
    min_history: int | None = None
    last_seen_times: dict[str, float] = field(default_factory=dict)

    @property
    def known_channels(self) -> list[str]:
        """Numbers come before indicators, as in `channels`."""
        columns = sorted(self.known, key=lambda column: column.words is not None)
        return [channel for column in columns for channel in column.channels]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return replace(
            cls(**saved),
            time=TimeSpec(**saved["time"]),
            known=[KnownSpec(**column) for column in saved["known"]],
            calendar=saved["calendar"] and Calendar(**saved["calendar"]),
            series_calendars={name: Calendar(**fields) for name, fields in saved["series_calendars"].items()},
        )


def load_series_spec(reading: Reading) -> SeriesSpec:
    """Return the spec that `reading.layout` holds."""
    try:
        return SeriesSpec.from_json(reading.layout[LAYOUT_KEY])
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"The series layout in this run's schema.json is damaged: {error!r}") from None


def save_series_spec(spec: SeriesSpec, reading: Reading) -> None:
    """Put `spec` into `reading.layout`, which is saved with the run."""
    reading.layout[LAYOUT_KEY] = spec.to_json()
