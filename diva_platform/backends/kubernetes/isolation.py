"""A script for a pod's first container. It removes the network, and fails unless only the loopback is left up.

Its text is the container's command, in which Kubernetes would expand a dollar sign.
"""

# `socket` takes longer to import than all the rest takes to run.
import _socket
import struct
import sys

_DELETE_LINK, _REQUEST, _IS_UP = 17, 1, 1


def _others() -> dict[str, int]:
    return {name: index for index, name in _socket.if_nameindex() if name != "lo"}


def _is_up(name: str) -> bool:
    with open(f"/sys/class/net/{name}/flags") as file:  # noqa: PTH123
        return bool(int(file.read(), 16) & _IS_UP)


def main() -> None:
    kernel = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, _socket.NETLINK_ROUTE)
    for index in _others().values():
        # A nlmsghdr and an ifinfomsg. The kernel has acted on them when the call returns.
        kernel.send(struct.pack("IHHII4xi8x", 32, _DELETE_LINK, _REQUEST, 0, 0, index))
    # Some kernels put tunnel devices into every namespace. They cannot be deleted, and are down.
    if left := [name for name in _others() if _is_up(name)]:
        sys.exit(f"These interfaces could not be removed: {', '.join(left)}.")


if __name__ == "__main__":
    main()
