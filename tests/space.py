"""Runs app.py as ZeroGPU would, with the real `spaces` package, and notes which process does what."""

import os
import runpy
import sys

sys.modules["torch"] = None  # `spaces` would patch a CPU build of torch for CUDA
import spaces  # noqa: E402, F401

del sys.modules["torch"]

from reflexion_ui import models  # noqa: E402
from reflexion_ui.errors import ModelError  # noqa: E402
from reflexion_ui.store import files  # noqa: E402
from tests.fakes import ScriptedModel, WordEncoder, text_of  # noqa: E402

PARENT = os.getpid()


def noted(name, function):
    def call(*arguments, **options):
        with open(os.environ["NOTES"], "a") as notes:
            print(name, "in the parent" if os.getpid() == PARENT else "in a worker", file=notes)
        return function(*arguments, **options)

    return call


class Model(ScriptedModel):
    def count(self, prompt):
        if "Break" in text_of(prompt):
            raise ModelError("Out of memory. Close other programs.")
        return super().count(prompt)


Model.stream, Model.weigh = noted("runs", Model.stream), noted("runs", Model.weigh)
files.write_atomically = noted("writes", files.write_atomically)
models.load_model, models.load_encoder = noted("loads", lambda *_: Model()), lambda *_: WordEncoder()
sys.argv = ["app.py"]
runpy.run_path("app.py", run_name="__main__")
