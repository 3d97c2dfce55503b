"""Every setting. Each is a flag (`--max-attempts`) and a variable (`REFLEXION_MAX_ATTEMPTS`)."""

from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from reflexion_ui.core import roles
from reflexion_ui.errors import bad_setting

Precision = Literal["4bit", "int8", "bfloat16", "float16", "float32"]
Device = Literal["cuda", "mps", "cpu"]
LONGEST_ANSWER = 8192


class Options(BaseModel, frozen=True):
    """The settings that a person may change between two questions."""

    threshold: float = Field(7, ge=0, le=10, description="scores under this are sent back")
    max_attempts: int = Field(3, ge=1, le=10, description="most attempts for a question or a correction")
    temperature: float = Field(0.3, ge=0, le=2, description="0 always picks the likeliest word")
    max_tokens: int = Field(384, ge=1, le=LONGEST_ANSWER, description="longest answer, in tokens")
    system_prompt: str = Field(
        "You are a helpful assistant. Answer directly and concisely.", description="the actor's instructions"
    )
    memory: bool = Field(True, description="recall lessons for new questions")
    auto_reflect: bool = Field(True, description="reflect and retry when a score is low")
    auto_retry: bool | None = Field(None, description="retry on the judge's word alone (default: if a step can help)")
    grounded: bool = Field(False, description="answer only from lessons and documents, and hand the rest over")
    hand_over: str = Field(
        "I don't have that information. Please ask a member of our team.",
        pattern=r"\S",
        max_length=1000,
        description="what a grounded assistant says when it declines",
    )
    max_steps: int = Field(6, ge=1, le=50, description="most tool calls in an attempt")
    token_budget: int = Field(6000, ge=1, description="most tokens written for a question or a correction")
    rubric: str = Field("", description="your own rules for the judge, one on each line; or @FILE")
    roles: str = Field("", description="more roles for the team, as TOML; or @FILE")

    @field_validator("roles")
    @classmethod
    def _readable(cls, text: str) -> str:
        roles.team(text)
        return text

    def changed(self, **changes: Any) -> "Options":
        try:
            return Options(**{**{name: getattr(self, name) for name in Options.model_fields}, **changes})
        except ValidationError as error:
            raise bad_setting(error) from None


class Settings(BaseSettings, Options):
    """The options, and what is fixed at start."""

    model_config = SettingsConfigDict(env_prefix="REFLEXION_", env_ignore_empty=True, frozen=True)

    model: str | None = Field(None, description="Hub id or folder, or the server's name for the model")
    base_url: str | None = Field(None, description="an OpenAI-compatible server, as in http://localhost:8080/v1")
    api_key: SecretStr | None = Field(None, description="that server's key")
    judge_model: str | None = Field(None, description="a second model to judge, in place of the one that answers")
    judge_base_url: str | None = Field(None, description="a server to judge")
    judge_api_key: SecretStr | None = Field(None, description="that server's key")
    precision: Precision | None = Field(None, description="4bit, int8, bfloat16, float16 or float32")
    device: Device | None = Field(None, description="cuda, mps or cpu")
    context: int = Field(4096, ge=256, description="most tokens in a prompt and its answer")
    embedder: str = Field("ibm-granite/granite-embedding-278m-multilingual", description="finds lessons by meaning")
    embedder_base_url: str | None = Field(None, description="an OpenAI-compatible server to run the embedder")
    embedder_api_key: SecretStr | None = Field(None, description="that server's key")
    data_dir: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("reflexion-ui", appauthor=False),
        description="where conversations and lessons are kept",
    )
    cache_dir: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("reflexion-ui", appauthor=False),
        description="where quantized weights are kept",
    )
    user: str = Field("owner", min_length=1, description="whose conversations and lessons to use")
    auth: SecretStr | None = Field(None, description="logins for the page, as in ann:secret,bo:other")
    owner: str | None = Field(None, description="the login that gets the owner's data")
    editors: str = Field("", description="the logins whose corrections reach everyone, as in bo,cy")
    review: bool = Field(False, description="put visitors' doubtful answers in the inbox, and tell them so")
    chat_page: bool = Field(False, description="serve a chat-only page at /chat, to anyone")
    embed_in: str = Field("", description="the sites that may frame that page, as in https://shop.example")
    public: bool = Field(False, description="treat everyone who is not logged in as a visitor, even on loopback")
    share: bool = Field(False, description="also serve through a temporary public link from Gradio")
    parallel: int = Field(8, ge=1, description="answers written at once; the rest wait in line")
    backup_dir: Path | None = Field(None, description="a mounted bucket that keeps a copy of the data")

    @field_validator("data_dir", "cache_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @classmethod
    def load(cls, **given: Any) -> Self:
        """What is given, over the environment, over the defaults. `None` means not given."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise bad_setting(error) from None

    def for_judge(self) -> Self | None:
        """None if the model that answers also judges."""
        if self.judge_base_url:  # a key goes only to the server that it was given for
            changes = {"base_url": self.judge_base_url, "api_key": self.judge_api_key}
            return self.model_copy(update=changes | {"model": self.judge_model})
        return self.model_copy(update={"model": self.judge_model}) if self.judge_model else None

    def explicit_options(self) -> dict[str, Any]:
        return self.model_dump(include=self.model_fields_set & Options.model_fields.keys())
