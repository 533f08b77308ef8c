"""Servers that a check needs, each started afresh on a port of its own."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from string import Template
from threading import Event, Thread

from cockpit.box.output import BoundedOutput
from cockpit.box.protocol import Process
from cockpit.config.schema import Config, Service, as_argv, port_variable
from cockpit.model.contract import Step
from cockpit.model.errors import Unavailable, WorkerLost
from cockpit.model.text import duration, trim
from cockpit.workspace.worktrees.worktree import Worktree


def needed(step: Step, config: Config) -> list[str]:
    by_port = {port_variable(name): name for name in config.services}
    used = Template(step.command).get_identifiers()
    if step.type == "http":  # A shell command may define its own port variable, but a URL cannot.
        for variable in used:
            if variable.startswith(port_variable("")) and variable not in by_port:
                raise Unavailable(f"it uses `${variable}`, which is the port of none of [services]")
    return [*step.services, *(by_port[variable] for variable in used if variable in by_port)]


@contextmanager
def running(tree: Worktree, names: Iterable[str]) -> Iterator[dict[str, str]]:
    """Starts the services in the order given, and yields the environment variables that hold their ports."""
    wanted = list(dict.fromkeys(names))
    free = tree.box.network.free_ports(len(wanted))
    ports = {port_variable(name): str(port) for name, port in zip(wanted, free, strict=True)}
    with ExitStack() as stack:
        for name in wanted:
            stack.enter_context(_started(tree, name, ports))
        yield ports


@contextmanager
def _started(tree: Worktree, name: str, ports: dict[str, str]) -> Iterator[None]:
    service = tree.ws.config.services.get(name)
    if service is None:
        raise Unavailable(f"the service `{name}` is not defined; add [services.{name}]")
    output, over = BoundedOutput(), Event()
    with closing(tree.box.start(tree.policy.with_env(ports), as_argv(service.start))) as process:
        reader = Thread(target=_drain, args=(process, output, over), daemon=True)
        reader.start()
        try:
            deadline = time.monotonic() + service.timeout
            while not _ready(tree, service, int(ports[port_variable(name)]), ports):
                tree.trail.pulse()
                if process.status is not None or time.monotonic() > deadline:
                    late = f"was not ready in {duration(service.timeout)}"
                    how = late if process.status is None else "ended at once"
                    said = [trim(output.text().strip(), 2000), *tree.report_refusals(did_harm=True)]
                    raise Unavailable("\n".join([f"the service `{name}` {how}", *said]))
                time.sleep(0.05)
            yield
        finally:
            over.set()
            reader.join()
            if process.overrun:
                tree.trail.note("service", f"cockpit stopped `{name}`: {process.overrun}")


def _drain(process: Process, output: BoundedOutput, over: Event) -> None:
    """Keeps reading the service's output, since the service would block once its pipe was full."""
    with suppress(WorkerLost):  # The check finds that out for itself.
        while not over.is_set() and process.status is None:
            for _, data in process.read(0.05):
                output.add(data)


def _ready(tree: Worktree, service: Service, port: int, ports: dict[str, str]) -> bool:
    if service.ready is not None:
        return tree.run(as_argv(service.ready), min(10, service.timeout), ports).status == 0
    return tree.box.network.accepts(port)
