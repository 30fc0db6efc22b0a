"""A convolution as the loop nest that one would write by hand, and a search for its best order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations

from workload import Workload

SUMMED = ("ky", "kx", "ci")

ROUNDING = """
static inline int8_t requantise(int32_t sum, float scale, int32_t zero) {
    union { float real; int32_t bits; } moved, start = {12582912.0F};
    float value = sum * scale, low = -128 - zero, high = 127 - zero;
    value = value < low ? low : value;
    moved.real = (value > high ? high : value) + start.real;
    return moved.bits - start.bits + zero;
}
"""


@dataclass(frozen=True)
class Nest:
    """For one NHWC image and one group, with no epilogue but an i8 kernel's bias."""

    workload: Workload
    order: tuple[str, ...]
    is_transposed: bool = False  # the weights have the output channels innermost

    def loops(self, names: Sequence[str], body: str) -> str:
        """Each test for the padding stands as far out as it can."""
        g, extents = self.workload.geometry, extents_of(self.workload)
        tests = {
            ("y", "ky"): f"(unsigned)(y * {g.stride_h} + ky - {g.top}) >= {g.h}" * (g.top > 0),
            ("x", "kx"): f"(unsigned)(x * {g.stride_w} + kx - {g.left}) >= {g.w}" * (g.left > 0),
        }
        for name in reversed(names):
            for pair, test in tests.items():
                if test and name == max(pair, key=self.order.index):
                    body = f"if ({test}) continue;\n{body}"
            body = f"for (long {name} = 0; {name} < {extents[name]}; {name}++) {{\n{body}\n}}"
        return body

    def body(self) -> str:
        """It uses input, weights and output; for i8 also bias, scales, zeros and sums."""
        g, is_i8 = self.workload.geometry, self.workload.is_quantised
        pixel = f"(y * {g.stride_h} + ky - {g.top}) * {g.w} + x * {g.stride_w} + kx - {g.left}"
        weight = f"((co * {g.ci} + ci) * {g.kh} + ky) * {g.kw} + kx"
        if self.is_transposed:
            weight = f"((ky * {g.kw} + kx) * {g.ci} + ci) * {g.co} + co"
        term = f"(input[({pixel}) * {g.ci} + ci]{' - zero' * is_i8}) * weights[{weight}]"
        at, start = f"(y * {g.ow} + x) * {g.co} + co", "bias[co]" if is_i8 else "0"
        finish = "requantise({}, scales[0] * scales[3 + co] / scales[1], zeros[1])"
        head = "const int32_t zero = zeros[0];\n" * is_i8
        head += "".join(f"const long {name} = 0;\n" for name in ALL if name not in self.order)
        outer = [name for name in self.order if name not in SUMMED]
        if list(self.order[: len(outer)]) == outer:
            inner = self.loops(self.order[len(outer) :], f"sum += {term};")
            result = finish.format("sum") if is_i8 else "sum"
            kind = "int32_t" if is_i8 else "float"
            return head + self.loops(outer, f"{kind} sum = {start};{inner}output[{at}] = {result};")
        sums = "sums" if is_i8 else "output"
        each = f"for (long i = 0; i < {g.oh * g.ow * g.co}; i += {g.co})\n"
        each += f"for (long co = 0; co < {g.co}; co++)\n"
        text = f"{head}{each}{sums}[i + co] = {start};\n"
        text += self.loops(self.order, f"{sums}[{at}] += {term};")
        return text + f"{each}output[i + co] = {finish.format('sums[i + co]')};" * is_i8


ALL = ("y", "x", "co", *SUMMED)


def extents_of(workload: Workload) -> dict[str, int]:
    g = workload.geometry
    return dict(zip(ALL, (g.oh, g.ow, g.co, g.kh, g.kw, g.ci), strict=True))


def best_nest(
    workload: Workload, is_transposed: bool, measure: Callable[[list[Nest]], list[float]]
) -> tuple[Nest, float]:
    """Tries each pair of innermost loops, then each order of the others around the best pair."""
    names = [name for name, extent in extents_of(workload).items() if extent > 1]

    def best_of(orders: list[tuple[str, ...]]) -> tuple[Nest, float]:
        nests = [Nest(workload, order, is_transposed) for order in orders]
        return min(zip(nests, measure(nests), strict=True), key=lambda pair: pair[1])

    pairs = permutations(names, 2)
    inner = best_of([(*(n for n in names if n not in p), *p) for p in pairs])[0].order[-2:]
    return best_of([(*o, *inner) for o in permutations(n for n in names if n not in inner)])
