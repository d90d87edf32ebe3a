import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def install(lab):
    """The command of a built wheel, in a new venv outside the checkout that any account can use."""
    source, venv = lab.new_path("source"), lab.new_path("venv")
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests")
    shutil.copytree(REPOSITORY, source, ignore=leave_out)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "-q", "--no-deps", "-w", source / "dist", source], check=True)
    (wheel,) = (source / "dist").iterdir()
    subprocess.run(
        [*pip, "install", "-q", "--no-deps", "--ignore-installed", "--prefix", venv, wheel],
        check=True,
    )
    # The libraries are linked in, not fetched again. None of them leads back to the checkout.
    (packages,) = venv.glob("lib/*/site-packages")
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "paddock" not in library.name and library.name != "__pycache__":
            subprocess.run(f"cp -al {library} {packages} || cp -a {library} {packages}", shell=True)
    shutil.rmtree(source)
    return [str(venv / "bin/python"), str(venv / "bin/paddock")]
