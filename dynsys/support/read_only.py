"""Read-only arrays and dictionaries. This module imports neither NumPy nor Numba."""

from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array = TypeVar("Array", bound="NDArray[Any]")
Key = TypeVar("Key")
Value = TypeVar("Value")


class FrozenDict(dict[Key, Value]):
    """A `dict` whose mutating methods raise TypeError. Unlike a mapping proxy, it pickles."""

    __slots__ = ()

    def _reject_mutation(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raise TypeError."""
        raise TypeError("This mapping is read-only. Copy it with dict() to change the copy.")

    __setitem__ = __delitem__ = __ior__ = _reject_mutation
    clear = pop = popitem = setdefault = update = _reject_mutation

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def make_read_only(array: Array, *others: "NDArray[Any]") -> Array:
    """Clear the writeable flag of `array` and of all `others`, and return `array`."""
    array.setflags(write=False)
    for other in others:
        other.setflags(write=False)
    return array
