"""Display of a serial number as a date, a time or a duration. Names are English, whatever the locale."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from sentwise.io.formats.xlsx.format_codes import Token

EPOCH_1900 = datetime(1899, 12, 30)
EPOCH_1904 = datetime(1904, 1, 1)
# Excel counts 29 February 1900, which did not exist, so earlier serial numbers are offset by a day.
_FICTITIOUS_LEAP_DAY = 60
_SECONDS_PER_DAY = 86_400
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1}
_MONTHS = "January February March April May June July August September October November December".split()
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_MERIDIEM_CODES = ("am/pm", "a/p")


def format_date(serial: Decimal, tokens: Sequence[Token], epoch: datetime) -> str:
    """Return the non-negative `serial`, in days since `epoch`, as `tokens` display it."""
    decimal_count = sum(token.kind == "digit" for token in tokens)
    seconds = (serial * _SECONDS_PER_DAY).quantize(Decimal(1).scaleb(-decimal_count), ROUND_HALF_UP)
    fraction_digits = iter(f"{seconds:f}".partition(".")[2])
    moment = epoch + timedelta(seconds=int(seconds))
    if epoch == EPOCH_1900 and serial < _FICTITIOUS_LEAP_DAY:
        moment += timedelta(days=1)
    codes = [token.text.lower() for token in tokens if token.kind == "date"]
    if epoch == EPOCH_1900 and serial < 1 and any(code[0] in "yd" for code in codes):
        raise ValueError(f"the serial number {serial} has no date")
    texts = iter([_format_component(codes, index, moment, int(seconds)) for index in range(len(codes))])
    sources = {"date": texts, "digit": fraction_digits}
    return "".join(next(sources[token.kind]) if token.kind in sources else token.text for token in tokens)


def _format_component(codes: list[str], index: int, moment: datetime, total_seconds: int) -> str:
    code = codes[index]
    width = min(len(code), 2)
    if code in _MERIDIEM_CODES:
        return code.upper().split("/")[0 if moment.hour < 12 else 1]
    match code[0]:
        case "[":
            return f"{total_seconds // _SECONDS_PER_UNIT[code[1]]:0{len(code.strip('[]'))}}"
        case "y":
            return str(moment.year) if len(code) > 2 else f"{moment.year % 100:02}"
        case "h":
            is_twelve_hour = any(other in _MERIDIEM_CODES for other in codes)
            return f"{(moment.hour % 12 or 12) if is_twelve_hour else moment.hour:0{width}}"
        case "s":
            return f"{moment.second:0{width}}"
        case "d":
            return _format_calendar_unit(code, moment.day, _WEEKDAYS[moment.weekday()])
    follows_hours = index > 0 and "h" in codes[index - 1]
    precedes_seconds = index + 1 < len(codes) and "s" in codes[index + 1]
    if len(code) <= 2 and (follows_hours or precedes_seconds):
        return f"{moment.minute:0{width}}"
    month_name = _MONTHS[moment.month - 1]
    return month_name[0] if code == "mmmmm" else _format_calendar_unit(code, moment.month, month_name)


def _format_calendar_unit(code: str, number: int, name: str) -> str:
    return {1: str(number), 2: f"{number:02}", 3: name[:3]}.get(len(code), name)
