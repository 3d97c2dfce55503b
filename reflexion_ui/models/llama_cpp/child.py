"""llama.cpp's server, as a program. Its orders come on stdin. It ends when that closes, so never outlives the app."""

import json
import os
import signal
import sys
import threading
from functools import reduce

import xllamacpp


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the app's to handle
    params = xllamacpp.CommonParams()
    for name, value in json.loads(sys.stdin.readline()).items():
        *path, field = name.split(".")
        setattr(reduce(getattr, path, params), field, value)
    watcher = threading.Thread(target=_end_with_parent, daemon=True)
    watcher.start()
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:  # its log has the cause
        os._exit(1)
    gpu = xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU
    on_gpu = params.n_gpu_layers != 0 and any(device["type"] == gpu for device in xllamacpp.get_device_info())
    print(json.dumps({"url": server.listening_address, "gpu": on_gpu}), flush=True)
    watcher.join()


if __name__ == "__main__":
    main()
