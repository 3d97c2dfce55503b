"""GGUF models, in the llama.cpp that the `xllamacpp` wheel holds."""
