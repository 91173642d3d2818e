"""The filter that the init sets."""

import platform

import pytest

from tests.backends.programs import program

pytestmark = pytest.mark.rig

CLOSED = """
import ctypes, socket
print(ctypes.CDLL(None, use_errno=True).klogctl(10, None, 0), ctypes.get_errno())
try:
    socket.socket(socket.AF_VSOCK)
except OSError as error:
    print(error.errno)
"""
# socketcall(SYS_SOCKET, {AF_UNIX, SOCK_STREAM, 0}) through the entry for 32-bit programs, as Wine's make it.
OLD_SOCKET = """
import ctypes, mmap, struct
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE | 0x40, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
address = ctypes.addressof(ctypes.c_char.from_buffer(page))
page.write(struct.pack("3i", 1, 1, 0))
page.write(bytes.fromhex("53 b866000000 bb01000000 b9") + struct.pack("I", address) + bytes.fromhex("cd80 5b c3"))
print(ctypes.CFUNCTYPE(ctypes.c_int)(address + 12)())
"""


@pytest.fixture
def python(backend, workspace):
    return lambda code: workspace.run(program(backend.toolkit().image.id, "python3", "-c", code), lambda: False).log


def test_the_kernel_s_log_and_a_virtual_machine_s_host_are_closed(python):
    assert python(CLOSED).split() == [b"-1", b"1", b"1"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It is machine code for x86.")
def test_a_32_bit_program_can_open_a_socket(python):
    assert int(python(OLD_SOCKET)) > 2
