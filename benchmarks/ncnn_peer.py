"""ncnn as a contestant: one layer, in f32, with shape hints and its input in its own packed layout.
A call through its Python module costs about a microsecond."""

import importlib
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from race import Contestant, Kernel
from workload import Array, Tensors, Workload

NAME = "ncnn"
WINOGRAD_SIZES = ("23", "43", "63")


def describe(workload: Workload) -> str:
    g = workload.geometry
    fields = {0: g.co, 1: g.kw, 11: g.kh, 2: g.dilation_w, 12: g.dilation_h, 3: g.stride_w}
    fields |= {13: g.stride_h, 4: g.left, 14: g.top, 15: g.right, 16: g.bottom, 6: g.co * g.depth}
    fields |= {5: int("bias" in workload.epilogue), 9: int("relu" in workload.epilogue)}
    fields |= {7: g.groups} if g.groups > 1 else {}
    settings = " ".join(f"{key}={value}" for key, value in fields.items())
    kind = "ConvolutionDepthWise" if g.groups > 1 else "Convolution"
    return (
        f"7767517\n2 2\nInput in 0 1 x -23330=4,3,{g.w},{g.h},{g.ci}\n"
        f"{kind} conv 1 1 x y -23330=4,3,{g.ow},{g.oh},{g.co} {settings}\n"
    )


def load(ncnn: Any, winograd: str | None, tensors: Tensors, threads: int) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = net.opt.use_bf16_storage = net.opt.use_fp16_storage = False
    for size in WINOGRAD_SIZES:
        setattr(net.opt, f"use_winograd{size}_convolution", winograd in (None, size))
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights")  # a leading zero says that they are plain floats
        weights.write_bytes(bytes(4) + tensors.weights.tobytes() + tensors.bias.tobytes())
        if net.load_param_mem(describe(tensors.workload)) or net.load_model(str(weights)):
            raise RuntimeError("ncnn refused the layer")
    return net


def prepare(winograd: str | None, lanes: int, tensors: Tensors, threads: int) -> Kernel:
    ncnn = importlib.import_module("ncnn")  # only here, since it starts an OpenMP runtime
    net, g = load(ncnn, winograd, tensors, threads), tensors.workload.geometry
    layer, options = net.layers()[1], net.opt
    pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
    options.blob_allocator, options.workspace_allocator = pools
    packing = next(size for size in (16, 8, 4, 1) if size <= lanes and g.ci % size == 0)
    planes = np.ascontiguousarray(tensors.input.transpose(0, 3, 1, 2))
    inputs = [ncnn.convert_packing(ncnn.Mat(image).clone(), packing) for image in planes]
    outputs = [ncnn.Mat() for _ in inputs]
    calls = [
        partial(layer.forward, bottom_blob=x, top_blob=y, opt=options)
        for x, y in zip(inputs, outputs, strict=True)
    ]

    def repeat(count: int) -> object:
        for call in calls * count:
            call()
        return net, pools

    def output() -> Array:
        return np.stack([np.array(ncnn.convert_packing(y, 1)) for y in outputs]).transpose(
            0, 2, 3, 1
        )

    return Kernel(repeat, output)


def contestants(workload: Workload, lanes: int) -> list[Contestant]:
    """Its own choice of Winograd size, and each size forced."""
    plain = not workload.is_nchw and not workload.is_quantised
    if workload.task != "conv2d" or not plain or not {*workload.epilogue} <= {"", "bias", "relu"}:
        return []
    sizes = (None, *WINOGRAD_SIZES) if workload.geometry.is_plain_3x3 else (None,)
    return [Contestant(NAME, partial(prepare, size, lanes)) for size in sizes]
