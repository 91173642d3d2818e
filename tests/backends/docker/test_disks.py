import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from diva_platform.backends.docker.disks import engine_folders
from tests.fixtures.server import eventually
from tests.support import missing


@pytest.mark.long
@pytest.mark.live
@pytest.mark.parametrize("given_as", ["flags", "settings"])
def test_the_store_of_a_containerd_that_runs_apart_is_found(tmp_path, given_as):
    if os.geteuid() != 0 or not shutil.which("containerd"):
        missing("The means to start containerd")
    # A socket's path is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        root, address, config = Path(folder, "root"), Path(folder, "sock"), Path(folder, "config.toml")
        settings = f'root = "{root}"\n[grpc]\naddress = "{address}"\n' if given_as == "settings" else ""
        unused = '["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]'
        config.write_text(f'version = 2\nstate = "{folder}/state"\ndisabled_plugins = {unused}\n{settings}')
        flags = [f"--root={root}", "-a", address] if given_as == "flags" else []
        info = {"DockerRootDir": str(tmp_path), "Containerd": {"Address": str(address)}}
        with subprocess.Popen(["containerd", "--config", config, *flags], stderr=subprocess.DEVNULL) as containerd:
            try:
                eventually(address.exists, 30)
                assert engine_folders(info) == [tmp_path]
                info["DriverStatus"] = [["driver-type", "io.containerd.snapshotter.v1"]]
                assert engine_folders(info) == [tmp_path, root]
            finally:
                containerd.terminate()
