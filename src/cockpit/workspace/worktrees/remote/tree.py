"""A worktree on a worker, as its fire sees it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from cockpit.box.workers.attendant import Handle
from cockpit.box.workers.box import RayBox
from cockpit.box.workers.network import RemoteNetwork
from cockpit.box.workers.seat import Seat
from cockpit.workspace import hosts, machine
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import git_view
from cockpit.workspace.worktrees.remote import hosting, mirror, shipping
from cockpit.workspace.worktrees.remote.hosting import Made, Order, RelayedTrail
from cockpit.workspace.worktrees.worktree import SetupFailed, Worktree


class RemoteWorktree(Worktree):
    """Its paths are the worker's, and mean nothing at home."""

    def __init__(
        self, ws: Workspace, order: Order, made: Made, box: RayBox, trail: Trail, send: Callable[[str], None]
    ) -> None:
        super().__init__(ws, made.folder, order.cache, trail, box.network)
        self.box, self.git_dir, self.python, self._send = box, made.git_dir, made.python, send
        self.policy, self.copied = made.policy, made.copied
        self.setup_failure = made.setup_failure and SetupFailed(ws.redactor.text(str(made.setup_failure)))

    def bring(self, tree: str) -> None:
        self._send(tree)


@contextmanager
def ready(ws: Workspace, seat: Seat, order: Order, trail: Trail) -> Iterator[Worktree]:
    """Yields a checkout on the seat's worker that has its dependencies, and in which `setup` has run."""
    git_view.require_supported(ws, order.commit)
    project = shipping.project(ws)
    with ExitStack() as stack:
        far_mirror = stack.enter_context(seat.holding(mirror.opened, project))
        shipping.send_commit(ws.git, seat, far_mirror, project, order.commit)
        far_tree = _made(ws, seat, far_mirror, order, trail, stack)

        network = stack.enter_context(closing(RemoteNetwork(seat, far_tree.of("box.network"), order.reach)))
        if order.learning:
            stack.callback(lambda: hosts.remember(ws, seat.call(set, network.far.of("reached"))))
        made, box = seat.call(hosting.described, far_tree), RayBox(seat, far_tree.of("box"), network)
        send = partial(shipping.send_tree, ws.git, seat, far_mirror, beside=order.commit)
        yield RemoteWorktree(ws, order, made, box, trail, send)


def _made(
    ws: Workspace, seat: Seat, far_mirror: Handle, order: Order, trail: Trail, stack: ExitStack
) -> Handle:
    far_trail = stack.enter_context(seat.holding(hosting.relayed_trail))

    def catch_up() -> None:
        for report in seat.call(RelayedTrail.take, far_trail):
            report(trail)
        trail.pulse()

    with machine.shared(ws, trail, seat.worker.name), shipping.copies(ws, seat) as copies:
        making = seat.holding(hosting.ready, far_mirror, order, copies, far_trail, pulse=catch_up)
        far_tree = stack.enter_context(making)
    catch_up()
    return far_tree
