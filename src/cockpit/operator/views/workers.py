"""The machines of the cluster, and what runs on each."""

from msgspec import Struct

from cockpit.box.workers import cluster
from cockpit.workspace.workspace import Workspace


class Running(Struct):
    fire: str
    loop: str
    task: str | None
    doing: str


class Row(Struct):
    name: str
    address: str
    cpus: float
    memory: int
    fires: list[Running]


def rows(ws: Workspace) -> list[Row]:
    """Raises `NoWorker` if the cluster cannot be used. Only this project's fires are listed."""
    found = cluster.workers(ws.config.workers.ray) if ws.config.workers else []
    fires = ws.ledger.fires.running()
    return [
        Row(
            worker.name,
            worker.address,
            worker.cpus,
            worker.memory,
            [
                Running(fire.id, fire.loop, fire.task, fire.doing)
                for fire in fires
                if fire.worker == worker.name
            ],
        )
        for worker in found
    ]
