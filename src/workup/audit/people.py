"""People's names, by their header or by how they look. The lists are model-written."""

import re
from collections.abc import Sequence

import numpy as np

from workup.audit.many_levels import RARE
from workup.study.columns import POOLED
from workup.study.measurements import words
from workup.tables.table import Column

_WHO = (
    "(patients?|pts?|pat|subject|participant|client|person|child|baby|infant|mother|father|parent|guardian|"
    "kin|relative|donor|recipient|bn|benh nhan|nguoi benh|san phu|benh nhi|me)"
)
_NAME = "((first|last|full|given|family|middle|maiden|sur|fore|nick|f|l) ?)?(names?|nm)"
_PERSONAL = re.compile(
    rf"({_WHO} ?(s )?)?({_NAME}|initials|address)( (of )?(the )?{_WHO})?( ?\d)?|e ?mail|"
    rf"(ho ?(va )?ten|ten|ho dem)( ?{_WHO})?|dia chi.*|.*(姓名|名字|地址|住址|联系人)|nom(bre)?|(vor|nach)name"
)
_PATIENT = re.compile(rf"{_WHO}|who|患者|病人|病患|受试者|患儿|产妇")
_STAFF = re.compile(
    r"(.* )?(doctor|dr|physician|surgeon|consultant|gp|nurse|operator|provider|clinician|reader|by)( .*)?|"
    r"(?!(clinic|hospital|site|cent|practice|ward|drug|diagnos)).*name|.*(bac si|医生|医师).*"
)
_TITLED = re.compile(r"(dr|prof|mr|mrs|ms|miss|bs)\b\.? ", re.IGNORECASE)
_CHINESE = re.compile(
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾肖田董袁潘于蒋蔡"
    "余杜叶葉程苏蘇魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付方邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔]"
    " ?[一-鿿*]{1,2}(?<![省市县区镇村院科病症炎癌药族型期压])"
)
_VIETNAMESE = re.compile(
    "(nguyen|tran|le|pham|hoang|huynh|phan|vu|vo|dang|bui|do|ho|ngo|duong|ly|truong|dinh|trinh|mai|lam|luong|doan|cao)"
    "( [a-z]{1,7}){1,4}"
)
_COMMON = frozenset(
    """
    smith johnson williams brown jones garcia miller davis rodriguez martinez hernandez lopez gonzalez wilson anderson
    thomas taylor moore jackson martin lee perez thompson harris sanchez clark lewis robinson walker allen wright scott
    evans roberts davies murphy kelly patel khan singh kumar sharma ali ahmed kim chen wang li zhang liu yang huang wu
    zhao nguyen tran pham silva santos diaz rossi muller schmidt novak cohen okafor tanaka sato
    james john robert michael david william richard joseph charles daniel matthew paul peter mark andrew george jose
    carlos juan luis mohammed muhammad mary patricia jennifer linda elizabeth barbara susan jessica sarah karen lisa
    nancy anna ana maria emma olivia emily laura alice eva jane fatima sofia bob tom
    """.split()  # noqa: SIM905
)
_PLACES = frozenset(
    {
        "st",
        "saint",
        "hospital",
        "clinic",
        "centre",
        "center",
        "ward",
        "university",
        "disease",
        "syndrome",
        "bv",
    }
)
_ASIDE = re.compile(r"[(（\[].*|[-_ #]*\d+床?$")
_LOGIN = re.compile(r"[a-z]+[._][a-z]+")
_TWO_WORDS = re.compile(r"[^\W\d_]{2,},? ([^\W\d_]\.? )?[^\W\d_]{2,}")
_CLINICAL = re.compile(
    r"\w+(itis|osis|a?emia|oma|pathy|ectomy|otomy|plasty|scopy|ology|ism|tion|ic|al|ary|ure|ery|ing)|"
    r"acute|other|pain|cancer|heart|lung|north|south|east|west|new|san|unit|care|united"
)
_NOT_PEOPLE = re.compile(
    r"clinic|hospital|site|cent|practice|ward|drug|diagnos|city|town|district|region|tinh|huyen"
)
_SEVERAL, _MANY = 6, 15


def are_names(header: str, texts: Sequence[str]) -> bool:
    """`header` is in plain words, and `texts` are distinct. "Patient" may also head inpatient and outpatient."""
    if _PERSONAL.fullmatch(header):
        return True
    if len(texts) < _SEVERAL:
        return False
    if _PATIENT.fullmatch(header) or 5 * sum(map(looks_like_a_name, texts)) > 2 * len(texts):
        return True
    # Names that no list has: many pairs of capitalised words, hardly any of them a word of medicine or of a place.
    pairs = [words(text) for text in texts if text.istitle() and _TWO_WORDS.fullmatch(text)]
    plain = [
        parts
        for parts in pairs
        if not _PLACES.intersection(parts) and not any(map(_CLINICAL.fullmatch, parts))
    ]
    return len(texts) >= _MANY and len(plain) > 0.7 * len(texts) and not _NOT_PEOPLE.search(header)


def without_stray_names(column: Column) -> Column:
    """A name that was typed into a column of categories is pooled, or it would be stored as a level."""
    named = np.array([*map(looks_like_a_name, column.texts)] if len(column.texts) <= 1_000 else [], bool)
    if column.codes is None or not named.any():
        return column
    stray = named & (np.bincount(column.codes + 1)[1:] < RARE)
    return column.recode([POOLED if name else text for name, text in zip(stray, column.texts, strict=True)])


def are_names_of_staff(header: str, texts: Sequence[str]) -> bool:
    return bool(_STAFF.fullmatch(header)) or any(map(_TITLED.match, texts))


def looks_like_a_name(text: str) -> bool:
    text = _ASIDE.sub("", text).strip()
    parts = words(text)
    if _CHINESE.fullmatch(text):
        return True
    if _LOGIN.fullmatch(text):
        text = text.title()
    # Many Vietnamese surnames are common words too, but only names have a capital to each word.
    if not (text.istitle() or text.isupper()) or not 2 <= len(parts) <= 5 or _PLACES.intersection(parts):
        return False
    return bool(_VIETNAMESE.fullmatch(" ".join(parts)) or _COMMON.intersection(parts))
