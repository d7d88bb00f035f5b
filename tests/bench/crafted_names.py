"""Short C++ names whose work for libiberty's demangler doubles with each level."""

from collections.abc import Callable

DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def doubling_type(levels: int) -> str:
    """A<T, T>, where T is the same one level down, and the second T refers back to the first."""
    numbers = [(DIGITS[i // 36] if i >= 36 else "") + DIGITS[i % 36] for i in range(levels)]
    return "1AI" + "S_I" * levels + "iiE" + "".join(f"S{number}_E" for number in numbers)


CRAFTED: dict[str, Callable[[int], str]] = {
    "printing": lambda levels: "_Z1f" + doubling_type(levels),
    "search for a pack": lambda levels: "_Z1fDp" + doubling_type(levels),
    "conversion operator": lambda levels: "_ZN1Acv" + "T_I" * levels + "i" + "E" * levels + "Ev",
}
