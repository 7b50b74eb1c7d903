"""A state tree as bytes: NumPy's `.npz`, with the tree's outline as JSON in its first array.

The archive has a checksum per array, and is read with pickles refused.
"""

import io
import json
from typing import Any

import numpy as np

from monitor.arrays import Tree


def encode(tree: Tree) -> bytes:
    arrays: list[Any] = []

    def outline(node: Any) -> Any:
        # Every mapping is wrapped, so that no class or field name can pass for a marker.
        if isinstance(node, dict):
            return {"tree": {key: outline(value) for key, value in node.items()}}
        if isinstance(node, list | tuple):
            return [outline(item) for item in node]
        if isinstance(node, np.ndarray):
            if node.dtype != object:
                arrays.append(node)
                return {"array": len(arrays)}
            texts: dict[str | None, int] = {}
            codes = [texts.setdefault(text, len(texts)) for text in node.ravel().tolist()]
            arrays.append(np.array(codes, np.min_scalar_type(len(texts))).reshape(node.shape))
            return {"array": len(arrays), "texts": list(texts)}
        return node.item() if isinstance(node, np.generic) else node

    head = np.frombuffer(json.dumps(outline(tree)).encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, head, *arrays, allow_pickle=False)
    return buffer.getvalue()


def decode(data: bytes) -> Tree:
    archive = np.load(io.BytesIO(data), allow_pickle=False)

    def build(node: Any) -> Any:
        if isinstance(node, list):
            return [build(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "tree" in node:
            return {key: build(value) for key, value in node["tree"].items()}
        array = archive[f"arr_{node['array']}"]
        return np.array(node["texts"], dtype=object)[array] if "texts" in node else array

    tree: Tree = build(json.loads(archive["arr_0"].tobytes()))
    return tree
