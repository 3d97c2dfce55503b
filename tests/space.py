"""Runs app.py as ZeroGPU would, with the real `spaces` package, and notes which process does what."""

import os
import runpy
import sys

REAL = bool(os.environ.get("REFLEXION_MODEL"))
"""That model is really loaded, onto the CUDA that `spaces` emulates. Without one, torch is left out for speed."""

if REAL:
    import bitsandbytes  # noqa: F401  (later, it would look for CUDA's libraries)
    import torch

    torch.version.cuda, torch._C._cuda_init = "13.0", None  # what a CPU build lacks for being patched
    torch.cuda._is_in_bad_fork = bool
    import spaces.zero.torch

    spaces.zero.torch.init = spaces.zero.torch.move = lambda *_, **__: None  # a worker gets no card here
else:
    sys.modules["torch"] = None
    import spaces

    del sys.modules["torch"]

from reflexion_ui import models  # noqa: E402
from reflexion_ui.errors import ModelError  # noqa: E402
from reflexion_ui.store import record_file  # noqa: E402
from tests.encoders import WordEncoder  # noqa: E402
from tests.fakes import ScriptedModel, text_of  # noqa: E402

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


def load(settings, report, really=models.load_model):
    if REAL:
        load.kept = really(settings, report)
        noted(f"{load.kept.info.precision} on {load.kept.network.device}", str)()
    return Model()


Model.stream, Model.weigh = noted("runs", Model.stream), noted("runs", Model.weigh)
record_file.write_atomically = noted("writes", record_file.write_atomically)
models.load_model, models.load_encoder = noted("loads", load), lambda *_: WordEncoder()
sys.argv = ["app.py"]
runpy.run_path("app.py", run_name="__main__")
