"""What kind of number a column holds, as its values show without any dictionary."""

import re

from workup.study.measurements import words

_DIVISIBLE = re.compile(
    r"\b((hour|hr|day|week|wk|month|year|yr|minute|min|second|sec)s?|mm|cm|kg|mg|ml|mmhg|age|time|duration|size|dose"
    r"|length|diameter|depth|mean|average|percent|ratio|gio|ngay|tuan|thang|tuoi|thoi gian|kich thuoc|lieu)\b"
    r"|[天周月年龄径]|小时|时间|剂量|大小"
)
SMALL_COUNT = 10
"""Whole numbers that lie about a greater one than this are more often measurements that were rounded."""


def is_divisible(name: str, label: str, unit: str) -> bool:
    """Whether a header speaks of a time, a size or a rate, which may have fractions though none was recorded."""
    text = " ".join(word for one in (name, label, unit) for word in words(re.sub(r"[()\[\]]", " ", one)))
    return bool(_DIVISIBLE.search(text) or re.search(r"[/%°]|^[a-mA-M]$", unit))
