"""Blocks: a few numbers that compiled code keeps in vector registers, and treats as one.

The compiler vectorises only long loops, and no search for a position. The solvers' loops are short
and full of such searches, so they work on whole blocks, of arrays that are padded to hold them.

A block is three 256-bit vectors: `DOUBLES` float64s or `SINGLES` float32s. LLVM splits them on
processors with narrower registers. ``+ - * /`` act lane by lane, and products may be fused.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from rampsvm.numerics.jit import IS_INTERPRETED, inlined
from rampsvm.numerics.linking import WITHOUT_RUNTIME

Block: TypeAlias = Any
DOUBLES, SINGLES = 12, 24  # numbers in a block

# Untyped, since an intrinsic's callers leave out its first argument, the typing context.
intrinsic: Any = extending.intrinsic
overload: Any = extending.overload

_PARTS, _BITS = 3, 256  # several vectors hide each other's latency
_Typed: TypeAlias = tuple[Any, Callable[..., Any]]
"""What Numba asks of an intrinsic: its signature, and a function that emits its code."""


def padded(count: int, lanes: int = DOUBLES) -> int:
    """The length of the fewest blocks that hold so many numbers."""
    return -(-count // lanes) * lanes


class _BlockType(types.Type):
    def __init__(self, scalar: Any) -> None:
        self.scalar, self.width = scalar, _BITS // scalar.bitwidth
        super().__init__(f"Block({scalar})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.width == 4 else ir.FloatType(), self.width)


@extending.register_model(_BlockType)
class _BlockModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _BlockType) -> None:
        super().__init__(manager, kind, ir.ArrayType(kind.vector, _PARTS))


def _parts(builder: Any, block: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, block, _PARTS)


def _pointers(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> list[Any]:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    first = builder.bitcast(first, _BlockType(kind.dtype).vector.as_pointer())
    return [builder.gep(first, [start.type(part)]) for part in range(_PARTS)]


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, indices)


@intrinsic
def load(_: Any, array: Any, start: Any) -> _Typed:
    """The block from ``array[start]`` on. The array is contiguous, and nothing checks its end."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        pointers = _pointers(context, builder, array, *given)
        return cgutils.pack_array(builder, [builder.load(p, align=4) for p in pointers])

    return _BlockType(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, block: Any) -> _Typed:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        pointers = _pointers(context, builder, array, *given[:2])
        for part, pointer in zip(_parts(builder, given[2]), pointers, strict=True):
            builder.store(part, pointer, align=4)

    return types.none(array, types.intp, _BlockType(array.dtype)), emit


@intrinsic
def spread(_: Any, number: Any) -> _Typed:
    """The block with this float in every lane."""
    kind = _BlockType(number)

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        single = builder.insert_element(kind.vector(None), given[0], ir.IntType(32)(0))
        return cgutils.pack_array(builder, [_shuffled(builder, single, [0] * kind.width)] * _PARTS)

    return kind(number), emit


def _lane_by_lane(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        operands = zip(*(_parts(builder, block) for block in given), strict=True)
        return cgutils.pack_array(builder, [operation(builder, *parts) for parts in operands])

    return emit


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> _Typed:
    """``then if a > b else otherwise``, lane by lane."""
    return a(a, a, a, a), _lane_by_lane(_select)


def _define(symbol: Any, instruction: str) -> None:
    def operation(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])

    apply = intrinsic(lambda _, a, b: (a(a, a), _lane_by_lane(operation)))
    typed = overload(symbol, inline="never", jit_options={"forceinline": True, **WITHOUT_RUNTIME})
    typed(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _BlockType) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _fold(builder: Any, block: Any, join: Callable[[Any, Any], Any]) -> Any:
    """A vector that has, in every lane, all the block's lanes joined."""
    first, second, third = _parts(builder, block)
    vector = join(join(first, second), third)
    width = distance = vector.type.count
    while distance := distance // 2:
        vector = join(vector, _shuffled(builder, vector, [k ^ distance for k in range(width)]))
    return vector


@intrinsic
def total(_: Any, block: Any) -> _Typed:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.extract_element(_fold(builder, given[0], builder.fadd), ir.IntType(32)(0))

    return block.scalar(block), emit


@intrinsic
def highest(_: Any, block: Any) -> _Typed:
    """The largest number of a block without NaN."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        vector = _fold(builder, given[0], lambda a, b: _select(builder, a, b, a, b))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return block.scalar(block), emit


@intrinsic
def _lane_numbers(_: Any, like: Any) -> _Typed:
    def emit(_: Any, builder: Any, *__: Any) -> Any:
        starts = range(0, _PARTS * like.width, like.width)
        parts = [like.vector([float(start + k) for k in range(like.width)]) for start in starts]
        return cgutils.pack_array(builder, parts)

    return like(like), emit


def _lanes(array: np.ndarray, start: int = 0) -> np.ndarray:
    return np.lib.stride_tricks.as_strided(array[start:], (_PARTS * _BITS // 8 // array.itemsize,))


if IS_INTERPRETED:  # a block is then a small array
    globals().update(
        load=lambda array, start: _lanes(array, start).copy(),
        store=lambda array, start, block: np.copyto(_lanes(array, start), block),
        spread=lambda number: np.full(SINGLES if type(number) is np.float32 else DOUBLES, number),
        if_above=lambda a, b, then, otherwise: np.where(a > b, then, otherwise),
        total=np.sum,
        highest=np.max,
        _lane_numbers=lambda like: np.arange(len(like), dtype=like.dtype),
    )


@inlined
def larger(a: Block, b: Block) -> Block:
    """The maximum, lane by lane; b where a is NaN."""
    return if_above(a, b, a, b)


@inlined
def smaller(a: Block, b: Block) -> Block:
    """The minimum, lane by lane; b where a is NaN."""
    return if_above(b, a, a, b)


@inlined
def track_peak(peaks: Block, starts: Block, block: Block, start: Block) -> tuple[Block, Block]:
    """Each lane's maximum so far, and where the block that held it starts. Skips NaN."""
    return larger(block, peaks), if_above(block, peaks, start, starts)


@inlined
def find_peak(peaks: Block, starts: Block) -> tuple[float, int]:
    """The maximum that was tracked, and its index, which must be below 2²⁴ in single precision."""
    peak = highest(peaks)
    indices = starts + _lane_numbers(starts)
    return peak, int(highest(if_above(spread(peak), peaks, starts - starts, indices)))
