"""The model vendors whose keys and URLs cockpit knows."""

from typing import NamedTuple


class _Vendor(NamedTuple):
    keys: tuple[str, ...]
    urls: dict[str, str]  # each variable that can override the vendor's URL, with the default URL


VENDORS = {
    "anthropic": _Vendor(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), "https://api.anthropic.com"),
    ),
    "openai": _Vendor(
        ("OPENAI_API_KEY", "CODEX_API_KEY"),
        dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"),
    ),
    "google": _Vendor(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        {
            "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
            "GEMINI_API_BASE": "https://generativelanguage.googleapis.com/v1beta",
        },
    ),
    "openrouter": _Vendor(
        ("OPENROUTER_API_KEY",),
        dict.fromkeys(("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"), "https://openrouter.ai/api/v1"),
    ),
}
KEY_NAMES = frozenset(name for vendor in VENDORS.values() for name in vendor.keys)
