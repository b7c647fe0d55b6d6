"""The numbers that people write for "not known"."""

CODES = frozenset(
    {-1, -7, -8, -9, 9}
    | {sign * int(digit * width) for sign in (1, -1) for digit in "789" for width in range(2, 7)}
    | {98, 997, 998, 9997, 9998, -98, -998, 99.9, 99.99, 999.9, 999.99, 9999.9, -9.9, -9.99, -99.9, -999.9}
)


def stands_apart(code: float, low: float, high: float) -> bool:
    """Whether a conventional code lies too far from values between `low` and `high` to be one of them."""
    if code not in CODES or low <= code <= high:
        return False
    if code == 9:
        return low >= 0 and high <= 2 and high - low == 1
    if code == -1:
        return low >= 2
    if code < low:
        return code < 0 and (low >= 0 or code < 3 * low - (high - low))
    return code > 0 and code > 3 * max(high, -low)
