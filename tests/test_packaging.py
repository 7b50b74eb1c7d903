import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_whole_package_and_the_command(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
        scripts = wheel.read(next(name for name in packed if name.endswith("entry_points.txt")))
    files = (path for path in (ROOT / "monitor").rglob("*") if path.is_file())
    sources = {path.relative_to(ROOT).as_posix() for path in files}
    assert {name for name in sources if "__pycache__" not in name} <= packed
    assert b"labelmon = monitor.cli:main" in scripts
