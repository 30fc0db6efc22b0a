"""A workload as the benchmarks see it: its tensors, and what its output should be."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, as tensor libraries allocate."""
    raw = np.zeros(values.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


@dataclass(frozen=True)
class Workload:
    """`text` is the spelling that `autotune tasks` prints."""

    task: str
    text: str
    count: int = 1

    def __str__(self) -> str:
        return f"{self.task} {self.text}"

    def option(self, name: str, default: str) -> str:
        return dict(word.split("=", 1) for word in self.text.split()[1:]).get(name, default)

    def arguments(self) -> list[str]:
        shape, *options = self.text.split()
        return ["--task", self.task, "--shape", shape, *(f"--{option}" for option in options)]

    def sizes(self, key: str, count: int, default: int) -> list[int]:
        shape = dict(pair.split("=") for pair in self.text.split()[0].split(","))
        values = [int(value) for value in shape.get(key, str(default)).split(":")]
        return values * (count // len(values))

    def size(self, key: str, default: int = 1) -> int:
        return self.sizes(key, 1, default)[0]

    @property
    def is_nchw(self) -> bool:
        return self.option("layout", "nhwc") == "nchw"

    @property
    def is_quantised(self) -> bool:
        return self.option("dtype", "f32") == "i8"

    @property
    def is_product(self) -> bool:
        """Whether the input as it lies is one side of a matrix product."""
        g = self.geometry
        steps = max(g.kh, g.kw, g.stride_h, g.stride_w, g.groups)
        return steps == 1 and (g.oh, g.ow) == (g.h, g.w) and not self.is_nchw

    @property
    def epilogue(self) -> list[str]:
        return self.option("epilogue", "").split(",")

    @property
    def bounds(self) -> tuple[float, float]:
        step = self.epilogue[-1].replace("relu", "clamp=0:inf")
        low, high = (step[6:] if step.startswith("clamp=") else "-inf:inf").split(":")
        return float(low), float(high)

    @property
    def geometry(self) -> "Geometry":
        """A product is a 1x1 convolution over a row of m pixels."""
        size = self.size
        if self.task != "conv2d":
            return Geometry(size("b"), 1, size("m"), size("k"), size("n"), 1, 1)
        k = size("k")
        sizes = [size(key) for key in ("n", "h", "w", "ci", "co")] + [size("kh", k), size("kw", k)]
        sizes += self.sizes("stride", 2, 1) + self.sizes("pad", 4, 0) + self.sizes("dilation", 2, 1)
        return Geometry(*sizes, *self.sizes("groups", 1, 1))


@dataclass(frozen=True)
class Geometry:
    n: int
    h: int
    w: int
    ci: int
    co: int
    kh: int
    kw: int
    stride_h: int = 1
    stride_w: int = 1
    top: int = 0
    left: int = 0
    bottom: int = 0
    right: int = 0
    dilation_h: int = 1
    dilation_w: int = 1
    groups: int = 1

    @property
    def oh(self) -> int:
        reach = (self.kh - 1) * self.dilation_h + 1
        return (self.top + self.h + self.bottom - reach) // self.stride_h + 1

    @property
    def ow(self) -> int:
        reach = (self.kw - 1) * self.dilation_w + 1
        return (self.left + self.w + self.right - reach) // self.stride_w + 1

    @property
    def depth(self) -> int:
        return self.ci // self.groups * self.kh * self.kw

    @property
    def is_plain_3x3(self) -> bool:
        steps = (self.stride_h, self.stride_w, self.dilation_h, self.dilation_w, self.groups)
        return (self.kh, self.kw, max(steps)) == (3, 3, 1) and min(self.ci, self.co) >= 16

    @property
    def flops(self) -> int:
        return 2 * self.n * self.oh * self.ow * self.co * self.depth


class Tensors:
    """The same random data in every process, in the workload's layout."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        g = workload.geometry
        random = np.random.default_rng(1)

        def draw(*shape: int, scale: float = 1) -> Array:
            if workload.is_quantised:
                return random.integers(-127, 128, shape, np.int8)
            return (scale * random.standard_normal(shape)).astype(np.float32)

        filters = (g.n,) * (workload.task == "batch_matmul") + (g.co, g.ci // g.groups, g.kh, g.kw)
        self.input = self.laid_out(draw(g.n, g.h, g.w, g.ci))
        self.weights = aligned(draw(*filters, scale=g.depth**-0.5))
        self.bias = aligned(draw(g.co) * (np.int32(99) if workload.is_quantised else 1))
        self.residual = self.laid_out(draw(g.n, g.oh, g.ow, g.co))
        self.output = aligned(np.zeros_like(self.residual))
        # For i8: of the input, the output and the residual, then of each channel's weights.
        weight_scales = random.uniform(0.008, 0.016, g.co) * g.depth**-0.5
        self.scales = aligned(np.array([0.02, 0.03, 0.02, *weight_scales], np.float32))
        self.zero_points = aligned(np.array([-3, 5, 7], np.int32) * workload.is_quantised)

    def laid_out(self, nhwc: Array) -> Array:
        return aligned(nhwc.transpose(0, 3, 1, 2) if self.workload.is_nchw else nhwc)

    def operands(self) -> list[Array]:
        """Of an emitted kernel, in order, but for the workspace and with the weights unpacked."""
        arrays = [self.input, self.weights]
        arrays += [self.bias] if self.workload.task != "batch_matmul" else []
        arrays += [self.scales, self.zero_points] if self.workload.is_quantised else []
        arrays += [self.residual] if "add" in self.workload.epilogue else []
        return [*arrays, self.output]

    def bare(self) -> Array:
        """The output without the epilogue."""
        return self.laid_out(self.sums)

    @cached_property
    def sums(self) -> Array:
        g = self.workload.geometry
        image = self.input.transpose(0, 2, 3, 1) if self.workload.is_nchw else self.input
        padding = ((0, 0), (g.top, g.bottom), (g.left, g.right), (0, 0))
        padded = np.pad(image.astype(np.float64) - self.zero_points[0], padding)
        if self.workload.task == "batch_matmul":
            return np.asarray(padded @ self.weights.reshape(g.n, 1, g.co, g.ci).swapaxes(2, 3))
        weights = self.weights.astype(np.float64).reshape(g.groups, -1, *self.weights.shape[1:])
        sums = np.zeros((g.groups, g.n * g.oh * g.ow, g.co // g.groups))
        for ky, kx in np.ndindex(g.kh, g.kw):
            taps = padded[:, ky * g.dilation_h :: g.stride_h, kx * g.dilation_w :: g.stride_w]
            rows = taps[:, : g.oh, : g.ow].reshape(-1, g.groups, g.ci // g.groups)
            sums += rows.transpose(1, 0, 2) @ weights[..., ky, kx].transpose(0, 2, 1).copy()
        return sums.transpose(1, 0, 2).reshape(g.n, g.oh, g.ow, g.co)

    def expected(self) -> Array:
        adds, bounds = "add" in self.workload.epilogue, self.workload.bounds
        sums = self.sums + (self.bias if "bias" in self.workload.epilogue else 0)
        if not self.workload.is_quantised:
            return np.asarray(np.clip(self.laid_out(sums) + adds * self.residual, *bounds))
        scales, zeros = self.scales, self.zero_points.astype(np.float32)
        steps = self.laid_out(
            np.rint(sums.astype(np.float32) * (scales[0] * scales[3:] / scales[1]))
        )
        steps += adds * np.rint((self.residual - zeros[2]) * (scales[2] / scales[1]))
        steps = np.clip(steps, *np.rint(np.array(bounds, np.float32) / scales[1]))
        return np.asarray(np.clip(steps + zeros[1], -128, 127))
