"""The first OpenCL device, asked in a process of its own: a driver can crash or hang."""

import sys
from typing import Dict

from . import system

_PROGRAM = """
import ctypes as c
try:
    cl = c.CDLL("libOpenCL.so.1")
except OSError:
    cl = c.CDLL("libOpenCL.so")  # as Mali drivers are named
platforms, count = (c.c_void_p * 8)(), c.c_uint()
cl.clGetPlatformIDs(8, platforms, c.byref(count))
for kind in (4, 0xFFFFFFFF):  # a GPU, else anything
    for platform in platforms[: count.value]:
        device = c.c_void_p()
        if not cl.clGetDeviceIDs(c.c_void_p(platform), c.c_uint64(kind), 1, c.byref(device), None):
            for what in (0x102B, 0x102D):  # its name, and the driver's version
                text = c.create_string_buffer(512)
                cl.clGetDeviceInfo(device, what, c.c_size_t(511), text, None)
                print("opencl", ascii(text.value.decode("latin-1").strip())[1:-1])
            print("opencl", "gpu" if kind == 4 else "other")
            raise SystemExit
"""


def describe(env: Dict[str, str]) -> str:
    """Three lines: the device, the driver's version, and `gpu` or `other`."""
    return system.output_of([sys.executable, "-I", "-S", "-c", _PROGRAM], env)
