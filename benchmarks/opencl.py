"""The first OpenCL device, as far as a race needs it."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

from native import address
from race import Kernel
from workload import Array

ALL_TYPES, DEVICE_NAME, COPY_HOST_PTR = 0xFFFFFFFF, 0x102B, 1 << 5


def check(status: int) -> None:
    if status:
        raise RuntimeError(f"OpenCL's error {status}")


def create(function: Any, *arguments: object) -> c_void_p:
    status, function.restype = ctypes.c_int(), c_void_p
    handle = c_void_p(function(*arguments, byref(status)))
    check(status.value)
    return handle


class Device:
    def __init__(self) -> None:
        self.api = ctypes.CDLL("libOpenCL.so.1")
        platform, self.id = c_void_p(), c_void_p()
        check(self.api.clGetPlatformIDs(1, byref(platform), None))
        check(self.api.clGetDeviceIDs(platform, c_uint64(ALL_TYPES), 1, byref(self.id), None))
        self.context = create(self.api.clCreateContext, None, 1, byref(self.id), None, None)
        self.queue = create(self.api.clCreateCommandQueue, self.context, self.id, c_uint64(0))

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        check(self.api.clGetDeviceInfo(self.id, DEVICE_NAME, c_size_t(len(text)), text, None))
        return text.value.decode()

    def copy_of(self, array: Array) -> c_void_p:
        flags, size = c_uint64(COPY_HOST_PTR), c_size_t(array.nbytes)
        return create(self.api.clCreateBuffer, self.context, flags, size, address(array))

    def read(self, buffer: c_void_p, into: Array) -> Array:
        span = c_size_t(0), c_size_t(into.nbytes), address(into)
        check(self.api.clEnqueueReadBuffer(self.queue, buffer, 1, *span, 0, None, None))
        return into

    def kernel(self, enqueue: Callable[[], int], output: Callable[[], Array]) -> Kernel:
        def repeat(calls: int) -> None:
            for _ in range(calls):
                check(enqueue())
            check(self.api.clFinish(self.queue))

        return Kernel(repeat, output)
