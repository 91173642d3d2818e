"""Numbers as the official Java tools print them."""

from decimal import ROUND_HALF_UP, Decimal


def half_up(value: float | None, decimals: int) -> str:
    """Java rounds the shortest decimal form, so 0.125 gives 0.13 where Python gives 0.12."""
    if value is None:
        return "NaN"
    return f"{Decimal(str(value)).quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP):f}"


def in_full(value: float | None) -> str:
    """Formats a number from 0 to 1 as Java's Double.toString does."""
    if value is None:
        return "NaN"
    if not 0 < value < 0.001:
        return str(float(value))
    _, digits, _ = (exact := Decimal(str(value))).as_tuple()
    return f"{digits[0]}.{''.join(map(str, digits[1:])) or 0}E{exact.adjusted()}"
