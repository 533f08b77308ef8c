"""Describes the current level of autonomy, for both `cockpit autonomy` and the screen."""

from cockpit.model.clock import day_of
from cockpit.model.text import count
from cockpit.operator.views.section import Section
from cockpit.tasks.autonomy.coverage import LayerStatus
from cockpit.tasks.autonomy.levels import Standing, standing

__all__ = ["Standing", "sections", "standing"]

SHOWN = 10


def sections(now: Standing, *, needs_first: bool = False) -> list[Section]:
    """`needs_first` puts the next level's requirements before the list of layers, which can fill a screen."""
    proven = sum(layer.proven for layer in now.layers)
    rate = "unknown" if now.escalation_rate is None else f"{now.escalation_rate:.2f}"
    figures = [
        f"L{now.level}, {now.means}",
        f"The figures support L{now.supported}, and your ceiling is L{now.ceiling}.",
        f"Coverage: {now.coverage:.0%} ({proven} of {count(len(now.layers), 'layer')} proven)",
        f"Escalation rate: {rate} ({count(now.stops, 'stop')} in the last {count(now.tasks, 'task')})",
    ]
    more = [f"and {len(now.stray) - SHOWN} more"] if len(now.stray) > SHOWN else []
    level = Section("Level", "\n".join(figures))
    layers = Section("Layers", "\n".join(map(_layer, now.layers)), "marked")
    stray = Section("Source outside every layer", "\n".join([*now.stray[:SHOWN], *more]))
    needs = Section(f"L{now.next_level} needs", "\n".join(f"- {need}" for need in now.needs))
    parts = [level, needs, layers, stray] if needs_first else [level, layers, stray, needs]
    return [part for part in parts if part.text]


def _layer(layer: LayerStatus) -> str:
    if layer.proven and layer.proof:
        return f"✓ {layer.name}: {layer.check} went red on {day_of(layer.proof.at)}, at {layer.proof.commit[:10]}"
    return f"✗ {layer.name}: {layer.detail}"
