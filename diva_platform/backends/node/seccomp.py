"""Closes the parts of the kernel that no method needs. Apptainer sets no filter of its own."""

import ctypes
import errno
import os

_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_MASKED_EQUAL = 7
# A login's keyring may hold its Kerberos tickets. The others have often had flaws, and Docker closes them too.
_CLOSED = ("add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd", "io_uring_setup", "syslog")
# There is only one user in the sandbox. Packages are installed all the same if these seem to succeed.
_PRETENDED = ("chown", "fchown", "fchownat", "lchown", "chown32", "fchown32", "lchown32")
# Sockets of this kind reach the host of a virtual machine from any network namespace.
_VSOCK = 40


class _Comparison(ctypes.Structure):
    _fields_ = (("index", ctypes.c_uint), ("kind", ctypes.c_int), ("mask", ctypes.c_uint64), ("value", ctypes.c_uint64))


def load(*, pretends_owners: bool) -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))

    def answer(name: str, number: int, *first_arguments: int) -> None:
        """Given arguments, the rule holds only for calls that have them."""
        tests = [_Comparison(index, _MASKED_EQUAL, 0xFFFFFFFF, value) for index, value in enumerate(first_arguments)]
        call, array = library.seccomp_syscall_resolve_name(name.encode()), (_Comparison * len(tests))(*tests)
        _check(library.seccomp_rule_add_array(context, _FAIL_WITH | number, call, len(tests), array))

    # A rule holds for the architectures added so far. 32-bit programs pass a socket's kind in memory, which no filter
    # can read, so there this rule would refuse every socket, and Wine would not start.
    answer("socket", errno.EPERM, _VSOCK)
    if os.uname().machine == "x86_64":
        _check(library.seccomp_arch_add(context, library.seccomp_arch_resolve_name(b"x86")))
    for name in _CLOSED:
        answer(name, errno.EPERM)
    for name in _PRETENDED if pretends_owners else ():
        answer(name, 0)
    # By lowering the init's limits, a program could make its own failure look like the platform's.
    answer("prlimit64", errno.EPERM, 1)
    # By starving the init, it could outlast its time limit.
    for name in ("sched_setscheduler", "sched_setattr", "sched_setaffinity"):
        answer(name, errno.EPERM, 1)
    for whom in ((os.PRIO_PROCESS, 1), (os.PRIO_PGRP, 1), (os.PRIO_USER,)):
        answer("setpriority", errno.EPERM, *whom)
    _check(library.seccomp_load(context))


def _check(result: int) -> None:
    if result < 0:
        raise OSError(-result, os.strerror(-result), "seccomp")
