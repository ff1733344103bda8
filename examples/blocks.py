"""Usage: python3 blocks.py [LIBRARY]

Scatters 4,096 blocks from the host over gpu0's memory with one call, as a KV cache is loaded, then
gathers them again and checks them. It needs only ctypes.
"""

import ctypes
import random
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

HOST = -1
WAIT_SLEEP = 1
BLOCK_COUNT = 4096
BLOCK_BYTES = 4096
TOTAL_BYTES = BLOCK_COUNT * BLOCK_BYTES
TIMEOUT_NS = 60 * 10**9


class Copy(ctypes.Structure):
    _fields_ = (
        ("destination", c_void_p),
        ("destination_offset_bytes", c_uint64),
        ("source", c_void_p),
        ("source_offset_bytes", c_uint64),
        ("bytes", c_uint64),
    )


ARGUMENTS = {
    "topology_load": (c_char_p, POINTER(c_void_p)),
    "route_choose": (c_void_p, c_int, c_int, c_uint, POINTER(c_void_p)),
    "buffer_allocate": (c_void_p, c_int, c_uint64, c_uint, POINTER(c_void_p)),
    "buffer_free": (c_void_p,),
    "queue_open": (c_void_p, POINTER(c_void_p)),
    "queue_copy_list": (c_void_p, POINTER(Copy), c_size_t),
    "queue_fence": (c_void_p, POINTER(c_uint64)),
    "queue_try_wait": (c_void_p, c_uint64, c_uint64, c_uint),
    "queue_close": (c_void_p,),
}

library = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libsdmabench.so.1")
library.sdmabench_error_message.restype = c_char_p
library.sdmabench_buffer_pointer.restype = c_void_p


def call(name: str, *arguments: object) -> None:
    function = getattr(library, f"sdmabench_{name}")
    function.argtypes = ARGUMENTS[name]
    if function(*arguments) != 0:
        sys.exit(f"{name} failed: {library.sdmabench_error_message().decode()}")


def make(name: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    call(name, *arguments, byref(handle))
    return handle


def copy_all(topology: c_void_p, source: int, destination: int, copies: list[Copy]) -> None:
    """A real program keeps its queues, since opening one disturbs everyone on the GPU."""
    route = make("route_choose", topology, source, destination, 0)
    queue = make("queue_open", route)
    fence = c_uint64()
    call("queue_copy_list", queue, (Copy * len(copies))(*copies), len(copies))
    call("queue_fence", queue, byref(fence))
    call("queue_try_wait", queue, fence, TIMEOUT_NS, WAIT_SLEEP)
    call("queue_close", queue)
    library.sdmabench_route_free(route)


def main() -> int:
    topology = make("topology_load", None)
    sent, cache, back = (
        make("buffer_allocate", topology, at, TOTAL_BYTES, 0) for at in (HOST, 0, HOST)
    )
    data = random.randbytes(TOTAL_BYTES)
    ctypes.memmove(library.sdmabench_buffer_pointer(sent), data, TOTAL_BYTES)

    offsets = range(0, TOTAL_BYTES, BLOCK_BYTES)
    slots = {i * BLOCK_BYTES: at for i, at in enumerate(random.sample(offsets, BLOCK_COUNT))}
    copy_all(topology, HOST, 0, [Copy(cache, slots[at], sent, at, BLOCK_BYTES) for at in offsets])
    copy_all(topology, 0, HOST, [Copy(back, at, cache, slots[at], BLOCK_BYTES) for at in offsets])
    is_right = ctypes.string_at(library.sdmabench_buffer_pointer(back), TOTAL_BYTES) == data
    verdict = "right" if is_right else "WRONG"
    print(f"{BLOCK_COUNT} blocks went to gpu0 and back; the data is {verdict}")

    for buffer in (sent, cache, back):
        call("buffer_free", buffer)
    library.sdmabench_topology_free(topology)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
