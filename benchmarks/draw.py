"""Seeded random workloads of the kinds that networks have, in sizes that they mostly do not."""

import random

MOST_FLOPS = 1.5e9


def size(source: random.Random, low: int, high: int, multiple: int = 1) -> int:
    """Log-uniform; half the time a round number."""
    value: int = round(low * (high / low) ** source.random())
    return max(multiple, value // multiple * multiple) if source.random() < 0.5 else value


def convolution(source: random.Random) -> tuple[str, int]:
    h, ci, co = size(source, 7, 120), size(source, 3, 512, 16), size(source, 8, 512, 16)
    w = source.choice([h, size(source, 7, 120)])
    k, stride = source.choice([1, 1, 3, 3, 3, 5, 7]), source.choice([1, 1, 1, 2])
    n, per_group = source.choice([1, 1, 1, 2, 4]), source.choice([0, 0, 0, 0, 1, 1, 4, 8])
    groups = max(1, co // per_group) if per_group and k > 1 else 1
    if groups > 1:
        ci = co = groups * per_group
    shape = f"n={n},h={h},w={w},ci={ci},co={co},k={k},stride={stride},pad={k // 2},groups={groups}"
    epilogue = source.choice(["", " epilogue=bias,relu"])
    return f"conv2d {shape}{epilogue}", 2 * n * h * w * ci * co * k * k // groups // stride**2


def product(source: random.Random) -> tuple[str, int]:
    m, n, k = size(source, 1, 1000), size(source, 2, 3000, 16), size(source, 8, 3000, 16)
    b = source.choice([0, 0, size(source, 2, 32)])
    task = f"batch_matmul b={b}," if b else "dense "
    return f"{task}m={m},n={n},k={k}", 2 * max(b, 1) * max(m, 20) * n * k


def draw(count: int, seed: int) -> str:
    source, lines = random.Random(seed), list[str]()
    while len(lines) < count:
        line, flops = source.choice([convolution, convolution, product])(source)
        lines += [line] if flops < MOST_FLOPS else []
    return "\n".join(lines)
