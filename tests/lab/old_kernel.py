"""Runs a command with what came after Linux 3.10 taken away, by a seccomp filter for x86-64.

Usage: old_kernel.py root|user COMMAND...

A filter cannot see who calls, so `user` says that the command will run without capabilities.
"""

import ctypes
import errno
import os
import socket
import struct
import sys

LAST_SYSTEM_CALL = 313  # finit_module
LAST_SOCKET_OPTION = 45  # SO_SELECT_ERR_QUEUE
SETSOCKOPT, GETSOCKOPT, PRCTL = 54, 55, 157
PR_SET_SECCOMP, PR_CAP_AMBIENT, SECCOMP_MODE_FILTER = 22, 47, 2
UNAME26 = 0x20000

LOAD, JUMP_IF_EQUAL, JUMP_IF_ABOVE, RETURN = 0x20, 0x15, 0x25, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x00050000
# Offsets in struct seccomp_data.
NUMBER, FIRST, SECOND, THIRD = 0, 16, 24, 32


def wrapper(user: str = "root") -> list[str]:
    return [sys.executable, "-I", "-S", __file__, "root" if user == "root" else "user"]


def _instruction(code: int, value: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, skip_if_false, value)


def _refusal(error: int, *conditions: tuple[int, int, int]) -> bytes:
    """Fails a call that meets every condition: a field, a comparison and a value."""
    program = b""
    for done, (field, jump, value) in enumerate(conditions, start=1):
        rest = 2 * (len(conditions) - done) + 1
        program += _instruction(LOAD, field) + _instruction(jump, value, rest)
    return program + _instruction(RETURN, FAIL | error)


def _socket_option(call: int, jump: int, option: int) -> list[tuple[int, int, int]]:
    level = (SECOND, JUMP_IF_EQUAL, socket.SOL_SOCKET)
    return [(NUMBER, JUMP_IF_EQUAL, call), level, (THIRD, jump, option)]


def _install_filter(is_root: bool) -> None:
    program = _refusal(errno.ENOSYS, (NUMBER, JUMP_IF_ABOVE, LAST_SYSTEM_CALL))
    ambient = (FIRST, JUMP_IF_EQUAL, PR_CAP_AMBIENT)
    program += _refusal(errno.EINVAL, (NUMBER, JUMP_IF_EQUAL, PRCTL), ambient)
    for call in (GETSOCKOPT, SETSOCKOPT):
        later_option = _socket_option(call, JUMP_IF_ABOVE, LAST_SOCKET_OPTION)
        program += _refusal(errno.ENOPROTOOPT, *later_option)
    if not is_root:
        bind_to_device = _socket_option(SETSOCKOPT, JUMP_IF_EQUAL, socket.SO_BINDTODEVICE)
        program += _refusal(errno.EPERM, *bind_to_device)
    program += _instruction(RETURN, ALLOW)

    code = ctypes.create_string_buffer(program)
    description = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), description, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot install the filter")
    # OpenSSL reads /dev/urandom in place of getrandom only on a kernel that says that it is old.
    libc.personality(UNAME26)


if __name__ == "__main__":
    _install_filter(sys.argv[1] == "root")
    os.execvp(sys.argv[2], sys.argv[2:])
