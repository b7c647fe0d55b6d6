"""Which results an input takes from a health record, and in which units."""

import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from workup.study import measurements
from workup.study.measurements import measurement_named
from workup.study.variables import Variable
from workup.web.hooks import labels
from workup.web.hooks.sources import usual
from workup.web.hooks.times import span_of
from workup.web.hooks.units import converted

TABLE = tomllib.loads(Path(labels.__file__).with_name("loinc.toml").read_text("utf-8"))
RANDOM, FASTING = {"2345-7", "14749-6", "2339-0", "15074-8"}, {"1558-6", "14771-0"}


def variable(label, unit, seen=(1.0, 200.0), name=None):
    return Variable(
        name=name or label,
        label=label,
        unit=unit,
        levels=(),
        seen=seen,
        missing=(),
        spellings={},
        bounds=None,
    )


def codes(*described, **more):
    return {code.partition("|")[2] for code in usual(variable(*described, **more)).codes}


@pytest.mark.parametrize(
    ("name", "own", "sent", "factor"),
    [
        ("magnesium", "mmol/L", "meq/L", 0.5),
        ("calcium", "mEq/L", "mmol/L", 2),
        ("calcium", "mg/dL", "meq/L", 2.004),
        ("sodium", "mmol/L", "meq/L", 1),
        ("phosphate", "mmol/L", "meq/L", None),
        ("zinc", "mmol/L", "meq/L", None),
        ("zinc", "mEq/L", "mmol/L", None),
        ("zinc", "mEq/L", "meq/l", 1),
        ("zinc", "µmol/L", "mmol/L", 1000),
        ("zinc", "µg/dL", "umol/L", None),
        ("eGFR", "mL/min/1.73m2", "mL/min/{1.73_m2}", 1),
        ("eGFR", "mL/phút/1,73 m²", "mL/min/(1.73)", 1),
        ("eGFR", "ml/(min·1.73m²)", "mL/s/{1.73_m2}", 60),
        ("eGFR", "mL/min/1.73m2", "mL/min/m2", None),
        ("index", "L/min/m²", "L/(min.m2)", 1),
        ("NEWS", "", "{score}", 1),
        ("NEWS", "điểm", "1", 1),
        ("NEWS", "points", "", 1),
        ("NEWS", "", "mg/dL", None),
        ("stenosis", "%", "{score}", None),
        ("stenosis", "%", "", None),
        ("neutrophils", "%", "/100{WBCs}", 1),
        ("neutrophils", "×10⁹/L", "10*3/uL", 1),
        ("neutrophils", "G/L", "{cells}/mm3", 0.001),
        ("red cells", "T/L", "10*6/uL", 1),
        ("platelets", "K/µL", "10^9/L", 1),
        ("haemoglobin", "G/L", "g/dL", 10),
        ("haematocrit", "%", "L/L", 100),
        ("ALT", "UI/L", "[iU]/L", 1),
        ("lipase", "U/L", "ukat/L", 60),
        ("insulin", "pmol/L", "m[IU]/L", 6),
        ("TSH", "µIU/mL", "m[iU]/L", 1),
        ("pCO2", "mmHg", "kPa", 7.5006),
        ("pCO2", "mm Hg", "mm[Hg]", 1),
        ("pulse", "lần/phút", "{beats}/min", 1),
        ("pulse", "次/分", "/min", 1),
        ("troponin I", "ng/L", "ug/L", 1000),
        ("creatinine", "µmol/L", "mg/L", 8.84),
        ("creatinine", "mg/dL", "MG/DL", 1),
        ("ACR", "mg/g", "ug/mg{creat}", 1),
        ("ACR", "mg/g", "mg/mmol", None),
        ("ACR", "mg/g", "mmol/mol", None),
        ("D-dimer", "mg/L FEU", "ng{FEU}/mL", 0.001),
        ("D-dimer", "mg/L FEU", "ng{DDU}/mL", None),
        ("weight", "kg", "[lb_av]", 0.45359),
        ("casts", "/HPF", "/[HPF]", 1),
        ("casts", "/HPF", "/[LPF]", None),
        ("zinc", "g/L", "10*99.10*99.10*99.10*99.g/L", None),
    ],
)
def test_a_unit_is_converted_only_where_the_factor_is_known(name, own, sent, factor):
    number = converted(3.0, sent, variable(name, own), measurement_named(name))
    assert number == (factor and pytest.approx(3 * factor, rel=1e-3))


def test_a_conversion_may_have_an_offset():
    for name, own, sent, number, right in (
        ("HbA1c", "%", "mmol/mol", 48, 6.54),
        ("temp", "℃", "[degF]", 104, 40),
    ):
        assert converted(number, sent, variable(name, own), measurement_named(name)) == pytest.approx(
            right, abs=0.01
        )


@pytest.mark.parametrize(
    "label",
    [
        *(
            "Glucose (fasting)",
            "Glucose (fasting, mg/dL)",
            "Glucose [fasting mg/dL]",
            "FastingGlucose",
            "FPG",
        ),
        *("Đường huyết lúc đói", "Glucose máu (đói)", "空腹血糖", "血糖（空腹）"),
    ],
)
def test_a_fasting_glucose_takes_no_other(label):
    for found in (codes(label, "mg/dL"), codes("Glucose", "mg/dL", name=label)):
        assert found >= FASTING and not found & RANDOM


@pytest.mark.parametrize(
    "label", ["Glucose", "Non-fasting glucose", "Đường huyết bất kỳ", "随机血糖", "非空腹血糖"]
)
def test_nor_is_it_taken_for_another(label):
    assert codes(label, "mg/dL") >= RANDOM and not codes(label, "mg/dL") & FASTING


@pytest.mark.parametrize(
    "label",
    [
        *(
            "Glucose (2 h)",
            "Glucose (2h, mg/dL)",
            "glu2h",
            "Glucose (CSF/serum)",
            "Glucose (baseline)",
            "glucose_day3",
        ),
        *("Glucose (urine, mg/dL)", "max_glucose", "Mean glucose", "Đường huyết sau ăn", "Glucose (niệu)"),
        *(
            "Glucose (dịch não tủy)",
            "Glucose lúc nhập viện",
            "餐后2小时血糖",
            "葡萄糖（脑脊液）",
            "血糖（入院）",
        ),
    ],
)
def test_a_timing_or_specimen_that_no_code_has_takes_nothing(label):
    assert not codes(label, "mg/dL") and not codes("Glucose", "mg/dL", name=label)


def test_specimen_and_method_narrow_the_codes():
    assert codes("Creatinine", "mg/dL", (0.5, 4)) >= {"2160-0", "14682-9", "38483-4", "59826-8"}
    assert "38483-4" not in codes("Creatinin huyết thanh", "mg/dL", (0.5, 4))
    assert codes("LDL", "mg/dL") >= {"18262-6", "13457-7", "2089-1", "22748-8"}
    assert codes("LDL (direct)", "mg/dL") == {"18262-6", "69419-0"}
    assert codes("直接胆红素", "µmol/L") | codes("Bilirubin trực tiếp", "µmol/L") == {"1968-7", "14629-0"}
    assert codes("Lactate (arterial)", "mmol/L", (1, 9)) == {"30242-2", "2518-9"}
    assert codes("hs-TnT", "ng/L") == {"67151-1"}
    assert codes("D-dimer (mg/L FEU)", "mg/L FEU") >= {"48065-7"}
    assert codes("Mean arterial pressure", "mmHg") == {"8478-0"}
    assert "98979-8" in codes("eGFR (mL/min/1.73m²)", "mL/min/1.73m²", name="egfr_ml_min")
    for label, unit in (("D-dimer", "mg/L"), ("Blood pressure", "mmHg"), ("Glucose (pump/meter)", "mg/dL")):
        assert not codes(label, unit)
    assert not codes("Base deficit", "mmol/L", (-5, 20))
    assert not codes("Creatinine", "mg/dL", (20, 300))  # Of urine, by its values.


def test_a_unit_may_be_only_in_the_label():
    assert codes("Đường huyết lúc đói (mmol/L)", "", (4, 12)) >= FASTING
    assert codes("白细胞（×10⁹/L）", "", (3, 20)) >= {"6690-2"}
    assert "33914-3" not in codes("eGFR (CKD-EPI, mL/min/1.73m2)", "CKD-EPI, mL/min/1.73m2") >= {"62238-1"}
    assert usual(variable("Tuổi (năm)", "", (20, 80))).of_patient == "birthDate"
    assert not codes("Glucose", "") and not codes("SBP (min)", "")


def test_every_measurement_has_sound_codes():
    dictionary = tomllib.loads(Path(measurements.__file__).with_suffix(".toml").read_text("utf-8"))
    assert set(dictionary["measurements"]) ^ set(TABLE["codes"]) == {"age", "troponin", "ST depression"}
    groups = [(heading, group) for entry in TABLE["codes"].values() for heading, group in entry.items()]
    assert {word.lstrip("+") for heading, _ in groups for word in heading.split()} == set(
        TABLE["qualifiers"]
    ) - {"other"}
    listed = [code for _, group in groups for code in group]
    assert len(listed) == len(set(listed))
    for code in listed:
        # LOINC's check digit is Luhn's.
        digits = [int(digit) * (1 + place % 2) for place, digit in enumerate(code.replace("-", "")[::-1])]
        assert sum(sum(divmod(digit, 10)) for digit in digits) % 10 == 0, code


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59", None),
        ("2026-03-01T09:30:00.1234567+0700", "2026-03-01T02:30:00.123456", None),
        ("2026-03-01 09:30", "2026-03-01T09:30", None),
        ("2026-03-01T25:00:00Z", "2026-03-01", "2026-03-01T23:59:59.999999"),
        ("2024-02", "2024-02-01", "2024-02-29T23:59:59.999999"),
    ],
)
def test_a_time_is_the_span_that_it_may_mean(text, first, last):
    right = tuple(datetime.fromisoformat(end).replace(tzinfo=UTC) for end in (first, last or first))
    assert span_of(text).in_zone(UTC) == right
