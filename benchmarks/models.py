"""Image networks as PyTorch exports them, kept in build/models."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from native import BUILD
from workload import Array

FOLDER = BUILD / "models"
PRETRAINED = ("resnet18", "resnet50")
USUAL = (*PRETRAINED, "mobilenet_v2", "squeezenet1_1")


def image(*shape: int, seed: int = 1) -> Array:
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def create(name: str) -> Any:
    """Any other of torchvision's has random weights, and batch norms that are fitted to them."""
    torch = importlib.import_module("torch")
    if name in PRETRAINED:
        return importlib.import_module("timm").create_model(f"{name}.a1_in1k", pretrained=True)
    torch.manual_seed(1)
    network = importlib.import_module("torchvision").models.get_model(name)
    for module in network.modules():
        module.momentum = 1.0
        if isinstance(module, torch.nn.Linear):  # some start as zeros
            module.reset_parameters()
    with torch.no_grad():
        network(torch.tensor(image(4, 3, 224, 224)))
    return network


def exported(name: str) -> Path:
    path = FOLDER / f"{name}.onnx"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        torch = importlib.import_module("torch")
        example = torch.tensor(image(1, 3, 224, 224))
        torch.onnx.export(create(name).eval(), (example,), path, input_names=["x"], verbose=False)
    return path


def small_quantised(activations: str) -> Path:
    """A residual network for 32x32 images, in QDQ form from ONNX Runtime's own quantiser."""
    path, floats = FOLDER / f"small_{activations}.onnx", FOLDER / "small.onnx"
    if path.exists():
        return path
    FOLDER.mkdir(exist_ok=True)
    torch, tools = map(importlib.import_module, ("torch", "onnxruntime.quantization"))
    nn, block = torch.nn, importlib.import_module("torchvision.models.resnet").BasicBlock
    torch.manual_seed(1)
    layers = [nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), block(16, 16)]
    layers += [nn.Conv2d(16, 16, 3, 2, 1, groups=16), nn.ReLU6(), nn.Conv2d(16, 32, 1), nn.ReLU()]
    network = nn.Sequential(*layers, nn.AvgPool2d(2), nn.Flatten(), nn.Linear(512, 10)).eval()
    example = torch.tensor(image(1, 3, 32, 32))
    torch.onnx.export(network, (example,), floats, input_names=["x"], verbose=False)
    batches = iter({"x": image(1, 3, 32, 32, seed=seed)} for seed in range(2, 18))
    reader = type("Reader", (), {"get_next": lambda _: next(batches, None)})()
    kind = tools.QuantType.QInt8 if activations == "int8" else tools.QuantType.QUInt8
    tools.quantize_static(floats, path, reader, per_channel=True, activation_type=kind)
    return path
