"""What every back end passes to a model's chat template."""

from datetime import date


def options() -> dict[str, bool | str]:
    """Without `date_string`, Llama 3.1 is told that today is 26 July 2024. The prompts go by the same local day."""
    return {"enable_thinking": False, "date_string": f"{date.today():%d %b %Y}"}
