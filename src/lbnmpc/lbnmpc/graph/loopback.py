"""A ROS domain of one's own that stays on this machine."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "FASTDDS_", "FASTRTPS_", "CYCLONEDDS_")
_DOMAINS = range(1, 101)


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """An environment in which DDS sends only to loopback, in a domain that no other process here uses.

    That also keeps a simulation's commands away from a real robot. Domain d has the UDP ports from 7400 + 250 d. Its
    first participant takes the eleventh of them, and the last is held here as a reservation.
    """
    for domain in random.sample(_DOMAINS, len(_DOMAINS)):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        with socket.socket(type=socket.SOCK_DGRAM) as reservation:
            try:
                reservation.bind(("127.0.0.1", 7400 + 250 * domain + 249))
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", 7400 + 250 * domain + 10))
            except OSError:
                continue
            kept = {name: value for name, value in os.environ.items() if not name.startswith(_WAYS_OUT)}
            yield {**kept, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(domain)}
            return
    raise OSError("every ROS domain on this machine is in use")
