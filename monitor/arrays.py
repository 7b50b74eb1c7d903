"""Type names shared by every stage."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Texts: TypeAlias = NDArray[np.object_]
"""An object array whose items are ``str`` or ``None``."""

Tree: TypeAlias = dict[str, Any]
"""What is stored, without pickling: nested dicts with text keys, lists, JSON scalars (NaN and
infinities too), numeric arrays and ``Texts``."""
