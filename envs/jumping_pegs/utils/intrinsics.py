"""Machine instructions that Numba does not offer. They can be called only from compiled code."""

from typing import Any

from numba.core import cgutils, config, types
from numba.extending import intrinsic

from jumping_pegs.errors import PegsError

if config.DISABLE_JIT:
    raise PegsError("this search needs compiled code; unset NUMBA_DISABLE_JIT")

_UNARY = types.int64(types.int64)


@intrinsic
def count_ones(_typing: Any, _bits: Any) -> Any:
    return _UNARY, lambda _context, builder, _sig, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(_typing: Any, _bits: Any) -> Any:
    return _UNARY, lambda _context, builder, _sig, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def leading_zeros(_typing: Any, _bits: Any) -> Any:
    return _UNARY, lambda _context, builder, _sig, args: builder.ctlz(args[0], cgutils.true_bit)


@intrinsic
def atomic_or(_typing: Any, _words: Any, _index: Any, _bits: Any) -> Any:
    """`words[index] |= bits` as one indivisible step, returning the earlier value."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        word = cgutils.gep(builder, array.data, args[1])
        return builder.atomic_rmw("or", word, args[2], "monotonic")

    return types.uint32(_words, types.int64, types.uint32), generate
