"""Protobuf schemas, from the user's files or from a registry's texts, as descriptors."""

import base64
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from monitor.errors import InputError

_BUILT_IN = Path(__file__).parent / "include"
"""Files that a registry's schemas import without listing them, besides Google's own."""
_SAFE_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
_ROOT = "labelmon-root.proto"


def load_file(path: Path, import_paths: Sequence[Path]) -> list[FileDescriptor]:
    """The files that a .proto file or a descriptor set describes, but for those only imported."""
    content = path.read_bytes()
    try:
        files = [] if path.suffix == ".proto" else FileDescriptorSet.FromString(content).file[:]
    except DecodeError:
        files = []
    if not files:
        # Imports are often written from the root of a tree, as in `import "pb/flow.proto"`.
        folders = [*import_paths, *path.absolute().parents]
        files = _compile(path.absolute(), [folder.absolute() for folder in folders])
    pool = _pool(files)
    imported = {name for file in files for name in file.dependency}
    return [pool.FindFileByName(file.name) for file in files if file.name not in imported]


def load_texts(text: str, imports: Mapping[str, str]) -> FileDescriptor:
    """A registry's schema. Each text is a .proto file, or its descriptor in base64."""
    with tempfile.TemporaryDirectory() as name:
        folder, compiled = Path(name), FileDescriptorSet()
        for file_name, source in {**imports, _ROOT: text}.items():
            if not _SAFE_NAME.fullmatch(file_name):
                raise InputError(f"it imports {file_name!r}, which is no relative path")
            if re.fullmatch(r"[A-Za-z0-9+/=]+", source):
                file = compiled.file.add()
                file.ParseFromString(base64.b64decode(source))
                file.name = file_name
            else:
                (folder / file_name).parent.mkdir(parents=True, exist_ok=True)
                (folder / file_name).write_text(source, encoding="utf-8")
        (folder / ".compiled").write_bytes(compiled.SerializeToString())
        files = _compile(_ROOT, [folder], f"--descriptor_set_in={folder / '.compiled'}")
    return _pool(files).FindFileByName(_ROOT)


def message_type(files: Sequence[FileDescriptor], name: str | None) -> Descriptor:
    """The type of that name, with or without its package, or else the only outermost one."""
    types = [one for file in files for one in file.message_types_by_name.values()]
    if name:
        found = [one for one in types if name in (one.name, one.full_name)]
        try:
            return found[0] if len(found) == 1 else files[0].pool.FindMessageTypeByName(name)
        except KeyError:
            wish = f"has no message {name}"
    else:
        inner = {f.message_type for one in types for f in one.fields if f.message_type != one}
        if len(outermost := [one for one in types if one not in inner]) == 1:
            return outermost[0]
        wish = "needs format.message"
    names = ", ".join(one.full_name for one in types) or "none"
    raise InputError(f"the schema {wish}. Its messages: {names}")


def _compile(file: Path | str, folders: Iterable[Path], *options: str) -> list[FileDescriptorProto]:
    """The file and all that it imports. The compiler is a process of its own, because it writes
    its complaints to standard error."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "compiled"
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", "--include_imports", *options]
        command += [f"--proto_path={one}" for one in (*folders, _BUILT_IN)]
        command += [f"--descriptor_set_out={output}", str(file)]
        run = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        if run.returncode < 0:
            raise OSError(f"the protobuf compiler was ended by signal {-run.returncode}")
        if run.returncode:
            lines = run.stderr.decode(errors="replace").splitlines()
            raise InputError(" ".join([line for line in lines if "warning" not in line][:3]))
        return FileDescriptorSet.FromString(output.read_bytes()).file[:]


def _pool(files: Iterable[FileDescriptorProto]) -> DescriptorPool:
    pool = DescriptorPool()
    for file in files:
        try:
            pool.Add(file)
        except TypeError as error:
            raise InputError(f"{error}. Give protoc the option --include_imports") from None
    return pool
