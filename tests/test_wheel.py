import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from support import REPOSITORY


def test_train_runs_from_a_wheel_in_any_folder(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "outputs", "build", "*.egg-info", "__pycache__")
    shutil.copytree(REPOSITORY, "source", ignore=unwanted)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", "dist", "source"], check=True)
    shutil.rmtree("source")
    (wheel,) = Path("dist").glob("trainer_cli-*.whl")
    venv.create("env")
    places = sysconfig.get_paths(vars=dict.fromkeys(("base", "platbase"), tmp_path / "env"))
    python = shutil.which("python", path=places["scripts"])
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed by path, which leaves out the hook that finds the checkout.
    borrowed = "\n".join(path for path in sys.path if path.endswith("-packages"))
    Path(places["purelib"], "borrowed.pth").write_text(borrowed, "utf-8")

    Path("elsewhere").mkdir()
    options = {"cwd": "elsewhere", "check": True, "env": os.environ | {"PYTHONPATH": ""}}
    found = subprocess.run([python, "-c", "import trainer; print(trainer.__file__)"], capture_output=True, **options)
    assert found.stdout.decode().startswith(str(tmp_path))
    subprocess.run([Path(places["scripts"], "train"), "model=softmax", "epochs=1", "output=run"], **options)
    assert json.loads(Path("elsewhere/run/summary.json").read_text("utf-8"))["test"]["accuracy"] > 0.5
