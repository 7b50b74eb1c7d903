"""Short vectors as a Numba type, so that a kernel can say what runs side by side.

A vector is a fixed number of lanes of one type, held in registers. Arithmetic, ``&`` and
comparisons work lane by lane, and a scalar operand stands for itself in every lane. LLVM maps
the vector onto whatever registers the processor has, so the code is the same everywhere. Lanes
never influence each other's rounding, which keeps a labelling's result the same in any lane.

Apart from ``aligned``, the functions here can be called from compiled code only. Widths must be
constants, arrays must be C-contiguous, and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils as _cgutils
from numba.core import registry as _registry
from numba.core import types as _types
from numba.core.typing import templates as _templates
from numpy.typing import DTypeLike, NDArray

Vector: TypeAlias = Any
_Rule: TypeAlias = Callable[..., Any]

# Numba's extension interface has no annotations.
cgutils: Any = _cgutils
extending: Any = numba.extending
registry: Any = _registry
templates: Any = _templates
types: Any = _types

_CACHE_LINE = 64
_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2].split(",")
"""Of the processor that is compiled for. They are part of the cache's key."""
_COUNTS_LANES = "+avx512vpopcntdq" in _FEATURES

ACCUMULATOR = 128 if "+avx512f" in _FEATURES else 64
"""The float32 lanes of eight registers. A running sum that is narrower waits for each addition,
and one that is wider does not fit the registers."""
MOST_PARTIALS = 2**63 - 1 if _COUNTS_LANES else 255 // 8
"""See ``partial_popcount``. A byte has up to 8 bits set, and can count to 255."""


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line: a vector that straddles two lines loads half as fast."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = types.unliteral(dtype), width
        super().__init__(f"Vector({self.dtype} x {width})")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.width))


class _Call:
    """One call of an operation, for which LLVM instructions are to be emitted."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type
        self.llvm_result = context.get_value_type(self.result)

    def operand(self, position: int, like: _VectorType) -> Any:
        """An argument as a vector: a scalar is converted and copied to every lane."""
        value, kind = self.values[position], self.types[position]
        if isinstance(kind, _VectorType):
            return value
        value = self.context.cast(self.builder, value, kind, like.dtype)
        single = ir.VectorType(value.type, 1)(ir.Undefined)
        single = self.builder.insert_element(single, value, cgutils.int32_t(0))
        return self.pick([0] * like.width, single)

    def pick(self, lanes: list[int], first: Any, second: Any = None) -> Any:
        """The given lanes of one vector, or of two laid end to end."""
        order = ir.VectorType(cgutils.int32_t, len(lanes))(lanes)
        return self.builder.shuffle_vector(first, second or first, order)

    def address(self, vector: _VectorType) -> Any:
        """Where ``array[*index]`` starts, for the arguments ``(_, array, *index)``."""
        kind = self.types[1]
        if kind.layout != "C":
            raise TypeError(f"a vector needs a C-contiguous array, not {kind}")
        array = self.context.make_array(kind)(self.context, self.builder, self.values[1])
        index = [
            self.context.cast(self.builder, value, integer, types.intp)
            for value, integer in zip(self.values[2:], self.types[2:], strict=True)
        ]
        index += [cgutils.intp_t(0)] * (kind.ndim - len(index))
        start = cgutils.get_item_pointer(self.context, self.builder, kind, array, index)
        return self.builder.bitcast(start, self.context.get_value_type(vector).as_pointer())

    def intrinsic(self, name: str, value: Any) -> Any:
        """The LLVM intrinsic ``name``, whose result has the type of its only argument."""
        kind = value.type
        suffix = getattr(kind, "element", kind).intrinsic_name
        if isinstance(kind, ir.VectorType):
            suffix = f"v{kind.count}{suffix}"
        shape = ir.FunctionType(kind, [kind])
        function = cgutils.get_or_insert_function(self.builder.module, shape, f"{name}.{suffix}")
        return self.builder.call(function, [value])


def _register(function: Any, result: _Rule, emit: _Rule, *patterns: tuple[Any, ...]) -> None:
    """Teach Numba a function: ``result`` maps argument types to its type, ``emit`` writes it."""

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key, prefer_literal = function, True

        def generic(self, arguments: Any, keywords: Any) -> Any:
            kind = result(*arguments)
            return None if kind is None else kind(*arguments)

    templates.infer_global(function, types.Function(Typing))
    for pattern in patterns:
        extending.lower_builtin(function, *pattern)(lambda *call: emit(_Call(*call)))


def _operation(result: _Rule) -> Callable[[_Rule], _Rule]:
    def define(emit: _Rule) -> _Rule:
        _register(emit, result, emit, (types.VarArg(types.Any),))
        return emit

    return define


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


@_operation(lambda width, array, *index: _VectorType(array.dtype, width.literal_value))
def load(call: _Call) -> Any:
    """``load(width, array, *index)``: the items from there on. Indices left out are 0."""
    return call.builder.load(call.address(call.result), align=1)


@_operation(lambda vector, array, *index: types.none if vector.dtype == array.dtype else None)
def store(call: _Call) -> Any:
    """``store(vector, array, *index)``: the reverse of ``load``."""
    call.builder.store(call.values[0], call.address(call.types[0]), align=1)
    return call.context.get_dummy_value()


@_operation(lambda width, value: _VectorType(value, width.literal_value))
def full(call: _Call) -> Any:
    """``full(width, value)``: the value in every lane."""
    return call.operand(1, call.result)


@_operation(lambda mask, yes, no: _first_vector(yes, no) or _VectorType(yes, mask.width))
def where(call: _Call) -> Any:
    """``where(mask, yes, no)``, as in NumPy."""
    yes, no = call.operand(1, call.result), call.operand(2, call.result)
    return call.builder.select(call.values[0], yes, no)


@_operation(lambda vector: _VectorType(types.float32, vector.width))
def floats(call: _Call) -> Any:
    """``floats(integers)``: the same numbers as float32."""
    return call.builder.sitofp(call.values[0], call.llvm_result)


@_operation(lambda vector: vector)
def sqrt(call: _Call) -> Any:
    """``sqrt(vector)``, lane by lane."""
    return call.intrinsic("llvm.sqrt", call.values[0])


@_operation(lambda integers: integers)
def popcount(call: _Call) -> Any:
    """``popcount(integers)``: the number of set bits, in a scalar or in each lane."""
    return call.intrinsic("llvm.ctpop", call.values[0])


@_operation(lambda words: words)
def partial_popcount(call: _Call) -> Any:
    """``partial_popcount(words)``: each 32-bit lane's set bits, for ``finish_popcount`` to read.

    Up to ``MOST_PARTIALS`` may be added up first. A processor that cannot count a lane's bits in
    one instruction counts each byte's, and is spared adding the bytes until the end.
    """
    if _COUNTS_LANES:
        return call.intrinsic("llvm.ctpop", call.values[0])
    octets = ir.VectorType(ir.IntType(8), 4 * call.result.width)
    counts = call.intrinsic("llvm.ctpop", call.builder.bitcast(call.values[0], octets))
    return call.builder.bitcast(counts, call.llvm_result)


@_operation(lambda partials: partials)
def finish_popcount(call: _Call) -> Any:
    """``finish_popcount(partials)``: the number of bits that each lane stands for."""
    counts, builder = call.values[0], call.builder
    if not _COUNTS_LANES:
        for shift, mask in (8, 0x00FF00FF), (16, 0x0000FFFF):
            low, high = counts, builder.lshr(counts, counts.type(shift))
            counts = builder.add(*(builder.and_(half, half.type(mask)) for half in (low, high)))
    return counts


@_operation(lambda mask: types.int64)
def pack(call: _Call) -> Any:
    """``pack(mask)``: an integer whose bit i is lane i."""
    bits = call.builder.bitcast(call.values[0], ir.IntType(call.types[0].width))
    return call.builder.zext(bits, call.llvm_result)


@_operation(lambda width, bits: _VectorType(types.boolean, width.literal_value))
def unpack(call: _Call) -> Any:
    """``unpack(width, bits)``: the reverse of ``pack``."""
    bits = call.builder.trunc(call.values[1], ir.IntType(call.result.width))
    return call.builder.bitcast(bits, call.llvm_result)


@_operation(lambda first, second: _VectorType(first.dtype, 2 * first.width))
def join(call: _Call) -> Any:
    """``join(first, second)``: two vectors of one width, end to end."""
    return call.pick(list(range(call.result.width)), *call.values)


@_operation(lambda width, vector: _VectorType(vector.dtype, width.literal_value))
def repeat(call: _Call) -> Any:
    """``repeat(width, vector)``: copies of the vector, end to end."""
    lanes = [lane % call.types[1].width for lane in range(call.result.width)]
    return call.pick(lanes, call.values[1])


def _halve(call: _Call, vector: Any, width: int, combine: _Rule) -> Any:
    while (size := vector.type.count) > width:
        lanes = list(range(size))
        halves = call.pick(lanes[: size // 2], vector), call.pick(lanes[size // 2 :], vector)
        vector = combine(*halves)
    return vector


@_operation(lambda width, vector: _VectorType(vector.dtype, width.literal_value))
def fold(call: _Call) -> Any:
    """``fold(width, floats)``: the sum of the vector's pieces of that width."""
    return _halve(call, call.values[1], call.result.width, call.builder.fadd)


@_operation(lambda vector: vector.dtype)
def largest(call: _Call) -> Any:
    """``largest(floats)``: the largest lane."""

    def larger(first: Any, second: Any) -> Any:
        return call.builder.select(call.builder.fcmp_ordered(">", first, second), first, second)

    return call.builder.extract_element(_halve(call, call.values[0], 1, larger), cgutils.int32_t(0))


_PAIRS = (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)


def _define_arithmetic(name: str, on_floats: str | None, on_integers: str | None) -> None:
    def emit(call: _Call) -> Any:
        operands = call.operand(0, call.result), call.operand(1, call.result)
        if call.result.dtype in types.real_domain:  # "contract" fuses a product into its sum
            return getattr(call.builder, str(on_floats))(*operands, flags=["contract"])
        return getattr(call.builder, str(on_integers))(*operands)

    for key in getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__"):
        _register(key, _first_vector, emit, *_PAIRS)


def _define_comparison(name: str, symbol: str) -> None:
    def result(*kinds: Any) -> Any:
        vector = _first_vector(*kinds)
        return vector and _VectorType(types.boolean, vector.width)

    def emit(call: _Call) -> Any:
        like, builder = _first_vector(*call.types), call.builder
        compare = builder.fcmp_ordered if like.dtype in types.real_domain else builder.icmp_unsigned
        return compare(symbol, call.operand(0, like), call.operand(1, like))

    _register(getattr(operator, name), result, emit, *_PAIRS)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", None)
_define_arithmetic("and", None, "and_")
_define_comparison("lt", "<")
_define_comparison("le", "<=")
_define_comparison("eq", "==")
_define_comparison("ge", ">=")
_define_comparison("gt", ">")
