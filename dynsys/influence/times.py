"""Parsing of times, with ambiguous ones rejected, and their assignment to windows."""

import re
import warnings
import zoneinfo
from typing import Any, NamedTuple

import numpy as np
import pandas

from dynsys.influence.panel import Array
from dynsys.support.errors import ArgumentName, InputError
from dynsys.tabular.conversion import TableRows

_YEAR_LAST_PATTERN = r"(?<![\d:./-])(\d{1,2})[./ -]+(\d{1,2})[./ -]+\d{4}"
_OFFSET_PATTERN = r"(?i)\d[:T]\d\d[\d:.,]*\s*(?:[AP]M\s*)?(?:Z|[+-]\d)|UTC|GMT|\s[+-]\d\d:?\d\d$"
_ZONE_OFFSET_PATTERN = r"(?:UTC|GMT)\s*([+-][\d:]+)(?:\s*\(.*\))?"
_UNIX_TIME_PATTERN = r"(?:\d{9,10}|\d{12,13})(?:\.\d+)?"
_COMPACT_DATE_PATTERN = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d)?"  # year, month, day, hour
_EXPORT_FORMATS = (
    "%a %b %d %H:%M:%S %z %Y",  # Twitter
    "%a, %d %b %Y %H:%M:%S %z",  # mail and feeds
    "%a, %d %b %Y %H:%M:%S GMT",
    "%Y-%m-%d %H:%M:%S UTC",  # BigQuery
)
_TIME_OF_DAY_FORMATS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_FORMAT_SAMPLE_SIZE = 20  # times that are parsed to test whether a format occurs
_WINDOW_UNITS = {"hour": ("h", 1), "day": ("D", 1), "week": ("D", 7)}
_WINDOW_UNITS |= {"month": ("M", 1), "quarter": ("M", 3), "year": ("Y", 1)}
_FIRST_MONDAY = 4  # days after 1970-01-01
MAX_WINDOWS = 20_000
_WINDOW, _TIMEZONE, _FORMAT = map(ArgumentName, ("window", "timezone", "time_format"))


class TimeFormat(NamedTuple):
    """The options for parsing times."""

    timezone: str | None = None  # of the window boundaries and of times without an offset; None means UTC
    time_format: str | None = None  # for strptime; None means detection


def read_times(rows: TableRows, options: TimeFormat) -> Array:
    """Parse the column "time" of `rows` as local times in `options.timezone`, with dtype datetime64[s]."""
    try:
        zone = zoneinfo.ZoneInfo(options.timezone or "UTC")
    except (KeyError, ValueError, OSError):
        raise InputError(f"Unknown time zone '{options.timezone}'. Use an IANA name such as Europe/Berlin.") from None
    codes, distinct = pandas.factorize(rows.frame["time"])
    texts: Any = pandas.Series(distinct).astype(str)

    def reject_times(is_invalid: Any, message: str, *hint: str | ArgumentName) -> None:
        rows.raise_if_invalid(np.asarray(is_invalid)[codes], f"the time '{{}}' {message}", "time", *hint)

    has_offset = texts.str.contains(_OFFSET_PATTERN).to_numpy()
    has_offset = has_offset | ("%z" in (options.time_format or "").lower())
    reject_times(texts.isin(["now", "today"]), "is not a date.")  # pandas would substitute the current time
    if has_offset.any() and not options.timezone:
        reject_times(~has_offset, "has no offset, though others have. Give its zone with ", _TIMEZONE, ".")
    if options.time_format:
        times = _parse_times(texts, format=options.time_format)
    elif texts.str.fullmatch(_UNIX_TIME_PATTERN).all():
        if (is_compact_date := texts.str.fullmatch(_COMPACT_DATE_PATTERN)).all():
            reject_times(is_compact_date, "may be a date or a Unix time. Give ", _FORMAT, ", as %Y%m%d%H%M.")
        numbers = texts.astype(float)
        seconds = numbers.where(numbers < 1e11, numbers / 1000)  # 12 or 13 digits are milliseconds
        times, has_offset = pandas.to_datetime(seconds, unit="s", utc=True), np.ones_like(has_offset)
    else:
        # The parser reads GMT+2 as two hours behind UTC, as POSIX does, but the data mean two hours ahead.
        if texts.str.contains("UTC|GMT").any():
            texts = texts.str.replace(_ZONE_OFFSET_PATTERN, r"\1", regex=True)
        times = _parse_times(texts, format="ISO8601")
        if times.isna().any():
            is_number = texts.str.fullmatch(r"[\d.,]{1,7}|\d+\.\d+")
            has_full_year = texts.str.contains(r"\b\d{4}\b") & ~is_number
            reject_times(times.isna() & ~has_full_year, "is not a date with a full year. Give ", _FORMAT, ".")
            leading_fields = texts.str.extract(_YEAR_LAST_PATTERN).astype(float)
            day_first, month_first = (leading_fields > 12).any()
            if day_first == month_first:
                message = "may have the day or the month first. Give "
                is_ambiguous = leading_fields[0].notna() & (leading_fields[0] != leading_fields[1])
                reject_times(is_ambiguous, message, _FORMAT, ", as %d/%m/%Y.")
            times = times.fillna(_parse_mixed_formats(texts[times.isna()], bool(day_first)))
    reject_times(times.isna(), "cannot be read. Write it as 2024-01-31T09:30Z, or give ", _FORMAT, ".")
    converted = times.dt.tz_convert(zone).dt.tz_localize(None)
    local_times = converted.where(has_offset, times.dt.tz_localize(None))
    return np.asarray(local_times.to_numpy().astype("datetime64[s]")[codes])


def _parse_mixed_formats(texts: Any, day_first: bool) -> Any:
    """Parse `texts` with the common formats, which is 20 times as fast, and the remainder with the general parser."""
    dates = [separator.join(["%d", "%m", "%Y"] if day_first else ["%m", "%d", "%Y"]) for separator in "/.-"]
    parts = []
    numeric_formats = [f"{date} {time_of_day}" for date in dates for time_of_day in _TIME_OF_DAY_FORMATS]
    for time_format in (*_EXPORT_FORMATS, *numeric_formats):
        if len(texts) and _parse_times(texts.iloc[:_FORMAT_SAMPLE_SIZE], format=time_format).notna().any():
            parts.append(_parse_times(texts, format=time_format).dropna())
            texts = texts.drop(parts[-1].index)
    # With dayfirst, the parser would also swap the month and the day in 2024-01-02.
    for is_year_last, group in texts.groupby(texts.str.count(_YEAR_LAST_PATTERN) > 0):
        parts.append(_parse_times(group, format="mixed", dayfirst=day_first and bool(is_year_last)))
    return pandas.concat(parts)


def _parse_times(texts: Any, **options: Any) -> Any:
    """Parse `texts` as UTC with `pandas.to_datetime` and its `options`. An unparsable text gives NaT."""
    with warnings.catch_warnings(action="error"):  # pandas 2 warns as it drops an unknown zone
        try:
            return pandas.to_datetime(texts, utc=True, errors="coerce", **options)
        except (ValueError, Warning, re.error) as error:
            raise InputError(f"Cannot read the times: {error}") from None


def assign_windows(times: Array, window: str, selection: Array | slice = slice(None)) -> tuple[Array, tuple[str, ...]]:
    """Return the window index of each of `times`, and the start of each window of the length `window`.

    The windows cover `times[selection]`, so other times may get an out-of-range index. Weeks begin on Monday.
    """
    match = re.fullmatch(r"\s*([1-9]\d{0,5})?\s*([a-z]+?)s?\s*", str(window).lower())
    word = match[2].removesuffix("ly").replace("dai", "day") if match else "?"
    matching_units = [name for name in _WINDOW_UNITS if word == name or word == name[0] != "m"]
    if not (match and matching_units):
        raise InputError(f"The window '{window}' must have the form '10 days'. Units: {', '.join(_WINDOW_UNITS)}.")
    unit, multiple = _WINDOW_UNITS[matching_units[0]]
    ticks = times.astype(f"datetime64[{unit}]").astype(np.int64)
    first, step = ticks[selection].min(), multiple * int(match[1] or 1)
    origin = first - (first - _FIRST_MONDAY * (unit == "D")) % multiple
    return (ticks - origin) // step, _format_window_starts(origin, ticks[selection].max(), step, unit)


def infer_windows(rows: TableRows, options: TimeFormat) -> tuple[Array, tuple[str, ...]]:
    """Return each row's window index and the window starts, for times that are integers or evenly spaced dates."""
    cells, unit = rows.frame["time"], None
    if cells.dtype.kind == "i" and cells.abs().max() < 10**7 and not options.time_format:
        ticks = cells.to_numpy()
    else:
        times = read_times(rows, options)
        distinct = np.unique(times)
        days = np.unique(distinct.astype("datetime64[D]"))
        is_monthly = len(np.unique(distinct.astype("datetime64[M]"))) == len(distinct)
        # One time per month may also be a fixed step of 28 days or more.
        is_first_of_month = all(str(day).endswith("-01") for day in days)
        is_monthly &= np.gcd.reduce(np.diff(days).astype(np.int64)) < 28 or is_first_of_month
        unit = "M" if is_monthly else "D" if len(days) == len(distinct) else "s"
        ticks = times.astype(f"datetime64[{unit}]").astype(np.int64)
    distinct_ticks = np.sort(pandas.unique(ticks))
    step = max(int(np.gcd.reduce(np.diff(distinct_ticks))), 1)
    if (distinct_ticks[-1] - distinct_ticks[0]) // step + 1 > 2 * len(distinct_ticks):
        hint = (_WINDOW, ", such as '10 days', or the ", _TIMEZONE, " in which they are evenly spaced.")
        raise InputError("The times are not evenly spaced. Give dates and ", *hint)
    return (ticks - distinct_ticks[0]) // step, _format_window_starts(distinct_ticks[0], distinct_ticks[-1], step, unit)


def _format_window_starts(origin: int, last: int, step: int, unit: str | None) -> tuple[str, ...]:
    """Format the ticks from `origin` to `last` by `step`, as dates in the datetime64 `unit`, or as integers if None."""

    def format_ticks(ticks: Array) -> tuple[str, ...]:
        return tuple(ticks.astype(f"datetime64[{unit}]" if unit else int).astype(str).tolist())

    if (count := (last - origin) // step + 1) > MAX_WINDOWS:
        span = " to ".join(format_ticks(np.array([origin, last])))
        raise InputError(f"The times, {span}, span {count} windows. Choose a longer ", _WINDOW, ".")
    return format_ticks(origin + step * np.arange(count))
