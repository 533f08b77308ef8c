"""Which hosts and addresses a box may reach."""

from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address, ip_network

from cockpit.model.hosts import Host

# `ipaddress` is not asked, since it also counts the ranges for benchmarks and documentation as private, and VPNs use
# those for public hosts.
_PRIVATE = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
    *("192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3", "::/96", "fc00::/7", "fe80::/9", "ff00::/8"),
)


@dataclass(frozen=True)
class Reach:
    trusted: tuple[Host, ...] = ()  # hosts that may be reached even at a private address
    public: tuple[Host, ...] = ()  # hosts that may be reached only at a public address
    all_public: bool = False

    def trusts(self, host: Host) -> bool:
        return any(entry.covers(host) for entry in self.trusted)

    def lists(self, host: Host) -> bool:
        return self.all_public or any(entry.covers(host) for entry in self.public)

    def forwards(self) -> dict[Host, str]:
        """Returns the hosts that programs reach without the proxy, each with its loopback address inside the box.

        These are localhost, for which clients bypass a proxy, and named hosts with a port other than 80 or 443, whose
        clients, such as a database's, usually cannot use a proxy.
        """
        named = [host for host in self.trusted if _is_plain_name(host) and str(host) != host.name]
        names = list(dict.fromkeys(host.name for host in named))
        local = [host for host in self.trusted if host.is_loopback]
        return {
            **{host: f"127.0.2.{names.index(host.name) + 1}" for host in named},
            **{host: host.name if host.name.startswith("127.") else "127.0.0.1" for host in local},
        }


def is_private(address: str, own_addresses: Collection[str] = ()) -> bool:
    """Whether an IP address is this machine's or belongs to a private network."""
    found = ip_address(address.partition("%")[0])
    if isinstance(found, IPv6Address) and found.ipv4_mapped:
        found = found.ipv4_mapped
    return str(found) in own_addresses or any(found in ip_network(network) for network in _PRIVATE)


def looks_private(host: Host) -> bool:
    """Whether the name alone shows a private host. It makes no DNS lookup, as one could carry data out of the box."""
    try:
        return is_private(host.name)
    except ValueError:
        return host.is_loopback or "." not in host.name or host.name.endswith((".local", ".internal"))


def _is_plain_name(host: Host) -> bool:
    return host.name[-1].isalpha() and not (host.is_loopback or "*" in host.name or ":" in host.name)
