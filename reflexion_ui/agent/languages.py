"""Tells which language a message is in, by its letters."""

from functools import cache
from typing import Any

# Among all that the detector knows, it takes short messages for dialects. Small models write few others anyway.
NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek",
    "en": "English", "es": "Spanish", "fa": "Persian", "fi": "Finnish", "fr": "French", "he": "Hebrew",
    "hi": "Hindi", "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean",
    "nl": "Dutch", "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian",
    "sv": "Swedish", "th": "Thai", "tr": "Turkish", "uk": "Ukrainian", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
SURE = 0.7
UNLIKELY = 0.01  # hasty English, with its "u" and "wat", easily passes for Dutch
ENOUGH = 600  # characters


def named(text: str) -> str:
    """In English. Empty if that is in doubt, as it often is for a word or two."""
    ranked = _detector().rank(text[:ENOUGH].lower())
    code, probability = ranked[0]
    may_be_english = code != "en" and dict(ranked)["en"] >= UNLIKELY
    return NAMES[code] if probability >= SURE and not may_be_english else ""


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    detector.set_languages(list(NAMES))
    return detector
