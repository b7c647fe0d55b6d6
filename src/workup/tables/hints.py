"""What a header suggests that its column holds."""

import re
from collections.abc import Iterable

from workup.tables.cells import fold, unaccented

# Headers are hints, as `hinted` spells them. A language model wrote the Vietnamese and Chinese ones.
TEST = re.compile(
    r"(lab(oratory)? ?)?(test|analyte|assay|item|param(eter)?|variable|measure(ment)?|component|marker|biomarker|"
    r"lab|observation|investigation|concept|exam)( ?(name|label|desc(ription)?|type|code|id))?|"
    r"label|name|key|description|(lb|vs)test(cd)?|paramcd|field name|"
    r"(ten |loai )?(xet nghiem|xn|chi so|thong so|dich vu)|"
    r"(检验|检查|检测|化验)?(项目|指标)(名称?)?"
)
RESULT = re.compile(
    r"((lab|test|numeric|obs|observation|measurement) ?)?(value|result|val|reading)s?( ?(num(eric)?|value|as number))?|"
    r"(lb|vs)(orres|stresn)|aval|(ket qua|kq|gia tri)( (xet nghiem|xn|do))?|"
    r"(检验|检查|检测|化验|测定|定量)?(结果值?|数?值)"
)


def hinted(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    spaced = ((name, re.sub(r"[\s_.]+", " ", unaccented(fold(name)))) for name in names)
    return [name for name, words in spaced if pattern.fullmatch(words)]
