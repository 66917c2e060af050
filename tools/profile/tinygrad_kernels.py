"""Writes the LLVM IR that tinygrad makes of some small models to a directory. Its device is set by `DEV`."""

import sys
from pathlib import Path

from tinygrad import Tensor, nn
from tinygrad.device import Compiler
from tinygrad.runtime import ops_null
from tinygrad.runtime.support import compiler_llvm


class Collector(Compiler):  # type: ignore[misc]
    count = 0

    def __init__(self, arch: str) -> None:
        super().__init__()

    def compile(self, src: str) -> bytes:
        Collector.count += 1
        (Path(sys.argv[1]) / f"tinygrad-{Collector.count}.ll").write_text(src)
        return src.encode()


def main() -> None:
    compiler_llvm.AMDLLVMCompiler = Collector
    ops_null.NullProgram.__init__ = ops_null.NullProgram.__call__ = lambda *_, **__: None
    for dtype in ["float32", "float16"]:
        image, filters = Tensor.empty(4, 16, 30, 30, dtype=dtype), Tensor.empty(32, 16, 3, 3, dtype=dtype)
        image.conv2d(filters, padding=1).relu().contiguous().max_pool2d().mean((2, 3)).realize()
        tokens, weights = Tensor.empty(2, 4, 96, 64, dtype=dtype), Tensor.empty(64, 192, dtype=dtype)
        tokens.scaled_dot_product_attention(tokens, tokens, is_causal=True).layernorm().realize()
        (tokens @ weights).gelu().log_softmax().argmax(-1).realize()
    nn.Embedding(300, 48)(Tensor.randint(7, 20, high=300)).cumsum(1).sin().realize()


if __name__ == "__main__":
    main()
