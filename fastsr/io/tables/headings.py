"""What the words over a table's columns, or beside its rows, say about the numbers."""

import re

import numpy as np


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


NAMING = _words(
    r"((sample|patch|region|object|file|colou?r)[ _]?)?(name|label|loc|id|no|nr|number)?\W*"
    r"|index|unnamed: 0|pixels?( ?no)?\W*|(band|chan(nel)?)\W*"
)
"""The whole heading of a column that names or numbers the rows."""
PLACING = _words(r"row|col|column")
UNIT = _words(r"[(\[].*[)\]]|(in ?)?(%|percent|nm|[uµμ]m)|% ?[rt]|counts?|a\.?u\.?|units?|-+")
"""A whole cell in a row of units."""
PERCENT = _words(r"(?<![\d.] )(?<!\d)%(?!\d)|percent|_pct")
"""A percent sign that is a unit, unlike the one in ``18% grey``."""
PERCENT_IN_TITLE = _words(
    r"(reflect|transmi)[a-z.]*( factor| values)?\W{0,4}(in ?)?(%|percent)|(?<!\d)(?<!\d )%[rt]\b"
    r"|^\W*(all |y[ _]?)?(values?|units?|data|spectra)?( are)?\W*(in ?)?(%|percent)\W*$"
)
ABSORBANCE = re.compile(r"(?i:absorbance|optical density|-log)|^\W*Abs\b")
WAVENUMBER = _words(r"wave ?number|wellenzahl|cm\^?[-\u207b][1\xb9]|1/cm")
SPREAD = _words(
    r"(?<![a-z])(std|st\.? ?dev|stddev|sd|standard dev[a-z]*|sigma|var(iance)?|err(or)?|uncertainty)(?![a-z])"
)
SETTING = _words(
    r"(exposure|exp|shutter|integration|gain|iso|time(stamp)?|date|temp(erature)?|lot|batch|area|count|weight"
    r"|lab|cmyk|delta)(?![a-z]).*|[labch]\*"
)
"""The whole heading of a column of numbers that were recorded with the responses, and are none of them."""
UNSEEN = _words(r"(n?ir|uv[ab]?|swir|infrared|clear)(?![a-z])")
"""The start of a name that a channel may have, and a sample hardly."""
CHANNEL = _words(
    r"(rgb|red|green|blue|[rgb]|ch(annel)?|band|filter|led)([\W_\d].*)?|[cmywe]|g[rb]|re|\d+ ?nm"
    r"|(n?ir|uv[ab]?|swir|infrared|clear|pan|mono|white|violet|cyan|teal|lime|yellow|amber|orange|magenta)"
    r"[\W_]?\d*"
)
"""The whole heading of a column that is a channel, even beside R, G and B."""


def counts_up(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2... or 1, 2, 3..."""
    return len(values) > 1 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def are_whole(values: np.ndarray) -> bool:
    """Whether no value has a fraction. Those that are missing have none."""
    return not np.any(np.abs(values - np.trunc(values)) > 0)
