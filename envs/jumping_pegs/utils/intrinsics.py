"""Machine instructions that Numba does not offer. They can be called only from compiled code.

Numba calls each function here while compiling, with a typing context and the arguments' types. It
returns a signature and a function that emits LLVM code. Callers leave out the context, as in
`count_ones(bits)`.
"""

from typing import Any

from numba.core import cgutils, config, types
from numba.extending import intrinsic

from jumping_pegs.errors import PegsError

if config.DISABLE_JIT:
    raise PegsError("this search needs compiled code; unset NUMBA_DISABLE_JIT")

_INT64_TO_INT64 = types.int64(types.int64)
_UNDEFINED_FOR_ZERO = cgutils.true_bit
"""Tells LLVM that the argument is never 0, which allows a faster instruction."""


@intrinsic
def count_ones(_typing: Any, _bits: Any) -> Any:
    """How many bits of an int64 are set."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return _INT64_TO_INT64, generate


@intrinsic
def trailing_zeros(_typing: Any, _bits: Any) -> Any:
    """How many zeros lie below the lowest set bit of an int64, which must not be 0."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], _UNDEFINED_FOR_ZERO)

    return _INT64_TO_INT64, generate


@intrinsic
def leading_zeros(_typing: Any, _bits: Any) -> Any:
    """How many zeros lie above the highest set bit of an int64, which must not be 0."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctlz(args[0], _UNDEFINED_FOR_ZERO)

    return _INT64_TO_INT64, generate


@intrinsic
def atomic_or(_typing: Any, _words: Any, _index: Any, _bits: Any) -> Any:
    """`words[index] |= bits` as one indivisible step, returning the earlier value."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, index, bits = args
        array_struct = context.make_array(signature.args[0])
        array = array_struct(context, builder, words)
        address = cgutils.gep(builder, array.data, index)
        return builder.atomic_rmw("or", address, bits, "monotonic")

    return types.uint32(_words, types.int64, types.uint32), generate
