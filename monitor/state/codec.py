"""A state tree as bytes, with no pickle: a line of JSON, then the arrays' contents, compressed.

zlib's checksum also reveals damage.
"""

import io
import json
import zlib
from typing import Any

import numpy as np

from monitor.arrays import Tree
from monitor.sources.cells import code


def encode(tree: Tree) -> bytes:
    arrays: list[Any] = []
    ends = [0]

    def outline(node: Any) -> Any:
        # Every mapping is wrapped, so that no class or field name can pass for a marker.
        if isinstance(node, dict):
            return {"tree": {key: outline(value) for key, value in node.items()}}
        if isinstance(node, list | tuple):
            return [outline(item) for item in node]
        if not isinstance(node, np.ndarray):
            return node.item() if isinstance(node, np.generic) else node
        if node.dtype == object:
            texts, codes = code(node.ravel().tolist())
            numbered = codes.astype(np.min_scalar_type(len(texts))).reshape(node.shape)
            return {"texts": texts, **outline(numbered)}
        arrays.append(node)
        ends.append(ends[-1] + node.nbytes)
        return {"type": node.dtype.str, "shape": node.shape, "bytes": ends[-2:]}

    # Array by array, since a copy of them all would double the memory of a wide stream.
    compressor = zlib.compressobj(level=1)
    output = io.BytesIO()
    output.write(compressor.compress(json.dumps(outline(tree)).encode() + b"\n"))
    output.writelines(compressor.compress(array.ravel().data) for array in arrays)
    output.write(compressor.flush())
    arrays.clear()  # `outline` refers to itself, and would hold them until the collector runs
    return output.getvalue()


def decode(data: bytes) -> Tree:
    line, _, contents = zlib.decompress(data).partition(b"\n")

    def build(node: Any) -> Any:
        if isinstance(node, list):
            return [build(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "tree" in node:
            return {key: build(value) for key, value in node["tree"].items()}
        flat: Any = np.frombuffer(contents[slice(*node["bytes"])], node["type"])
        array = flat.reshape(node["shape"])
        return np.array(node["texts"], dtype=object)[array] if "texts" in node else array.copy()

    tree: Tree = build(json.loads(line))
    contents = b""  # as in `encode`
    return tree
