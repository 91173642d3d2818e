"""A real guest under QEMU, entered as a team enters it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from diva_platform.demo.manuscripts import write_page
from diva_qemu.hardware import SSH_PORT
from tests.fixtures.contest import Contest, add_toy_task
from tests.fixtures.guests import PASSWORD, USER, descriptor, write_ova
from tests.fixtures.server import run_diva, unique
from tests.support import REPOSITORY

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]
LIMITS = {"memory": "512m", "timeout_seconds": 40, "output": "40m"}
PHASES = [{"name": "final", "split": "test", "ways": ["vm"], "per_team": 1}]
# The guest's `obey.sh` runs each item as a script.
WORDS = {"practice": {"p1": 'echo ink >"$2"'}, "test": {"t1": 'echo ink >"$2"'}}


def enter(team, contest, task, machine, *options, password=PASSWORD, fails=False):
    arguments = ("submit", contest, task, "--vm", machine, "--vm-user", USER, *options, "--wait", "--json")
    done = run_diva(*arguments, env=team.env | {"DIVA_VM_PASSWORD": password}, cwd=machine.parent, fails=fails)
    assert password not in done.stdout + done.stderr
    return json.loads(done.stdout)


def trial_logs(team):
    organizer = team.server.user(organizer=True)
    trials = organizer.get("runs", account=team.name, purpose="trial")["runs"]
    return "".join(organizer.request("GET", run["log_url"]).text for run in trials)


@pytest.fixture(scope="module")
def contest(organizer, tiny_images):
    task = add_toy_task(organizer, tiny_images, unique("obey"), limits=LIMITS)
    return Contest(organizer, task, words=WORDS, dataset={"truth": lambda *_: "ink\n"}, phases=PHASES)


@pytest.fixture(scope="module")
def obey(server, contest, guest_disk, tmp_path_factory):
    """Has the published endpoint of a guest with EFI, virtio-scsi and a virtio card run a script."""
    text = descriptor(controller="VirtioSCSI", card="virtio", firmware="EFI")
    ova = write_ova(tmp_path_factory.mktemp("ova") / "obey.ova", guest_disk, text)
    team, caller = server.user(), server.user()
    entry = enter(team, contest.name, contest.task, ova, "--command", "obey.sh", "--publish", "closed-source")
    assert (entry["way"], entry["score"]["score"]) == ("vm", 1)

    def call(script):
        run = caller.call(f"methods/{entry['method']}", {"text": ("page.txt", script)})
        answer = run["outputs"].get("answer")
        log = team.server.user(organizer=True).request("GET", f"runs/{run['id']}/log").text
        return run | {"answer": answer and caller.request("GET", answer["url"]).text, "log": log}

    return call


def test_the_sites_line_to_paste_enters_a_guest(team, contest, guest_disk, tmp_path):
    write_ova(tmp_path / "machine.ova", guest_disk)
    own = {"me": USER, "./run.sh": "./obey.sh"}
    words = [own.get(word, word) for word in contest.line_to_paste(team, "vm")]
    done = run_diva(*words, "--wait", "--json", env=team.env | {"DIVA_VM_PASSWORD": PASSWORD}, cwd=tmp_path)
    assert json.loads(done.stdout)["score"]["score"] == 1


@pytest.mark.engines
def test_a_guest_gets_the_score_of_its_program_on_hidden_pages(server, organizer, team, guest_disk, tmp_path):
    pages, name = tmp_path / "pages", unique("machines")
    for seed, (split, item) in enumerate([("practice", "p1"), ("test", "t1"), ("test", "t2")]):
        write_page(pages / split, item, seed=seed)
    files = {"image": "{split}/image/{item}.jpg", "pixel_truth": "{split}/pixel_truth/{item}.png"}
    dataset = {"kind": "dataset", "name": name, "sources": [{"files": files}], "public": ["practice"]}
    competition = {"kind": "competition", "name": name, "dataset": name, "tasks": ["hisdoc-layout"], "phases": PHASES}
    (pages / "c.yaml").write_text(f"{json.dumps(dataset)}\n---\n{json.dumps(competition)}")
    organizer.diva("add", pages / "c.yaml")

    ova = write_ova(tmp_path / "My Machine.ova", guest_disk)
    entry = enter(team, name, "hisdoc-layout", ova, "--command", "~/layout.py")

    (own := tmp_path / "own").mkdir()
    for page in (pages / "test" / "image").iterdir():
        program = REPOSITORY / "tests/launchers/guest/home/layout.py"
        subprocess.run([sys.executable, program, page, own / f"{page.stem}.png"], check=True)
    truth = pages / "test" / "pixel_truth"
    report = organizer.diva_json("evaluate", "hisdoc-layout", f"truth={truth}", f"prediction={own}")
    assert 0 < entry["score"]["score"] == pytest.approx(report["metrics"]["mean_iu"], abs=1e-12)
    assert (entry["score"]["failures"], entry["score"]["provenance"]["method"]["accelerator"]) == ({}, "emulation")
    [verified] = organizer.diva_json("verify", name, entry["id"])["submissions"]
    assert verified["comparison"]["same_outputs"]

    logs = trial_logs(team)
    assert "Booting again with a key" in logs and "lost the key" not in logs and "was turned off" not in logs
    run_diva("backup", backup := tmp_path / "backup", env=server.env)
    for path in (server.log, *(path for path in backup.rglob("*") if path.is_file())):
        assert PASSWORD.encode() not in path.read_bytes(), path


def test_the_guest_has_the_descriptors_hardware_and_the_tasks_memory(obey):
    run = obey(
        'exec >"$2"; ls -d /sys/firmware/efi; readlink /sys/class/net/enp0s3/device/driver; '
        "cat /sys/class/scsi_host/*/proc_name; nproc; grep MemTotal /proc/meminfo"
    )
    *lines, cpus, memory = run["answer"].splitlines()
    assert {"efi", "virtio_net", "virtio_scsi"} <= {line.rpartition("/")[2] for line in lines}
    assert cpus == "1" and 400 < int(memory.split()[1]) / 1024 <= 512


def test_nothing_survives_from_one_item_to_the_next(obey):
    places = "~/note /var/tmp/note /dev/shm/note"
    first = obey(f'touch {places}; sync; (setsid sleep 999 &); ls {places} >"$2"')
    assert (first["status"], len(first["answer"].split())) == ("succeeded", 3)
    assert obey(f'(ls {places}; grep -ls ^sleep /proc/*/cmdline) >"$2" 2>/dev/null; true')["answer"] == ""


def test_the_guest_reaches_nothing_and_has_only_its_inputs(obey):
    # QEMU gives the guest the sandbox's loopback at this address, where its own port for SSH is open.
    tries = {"itself": "127.0.0.1/22", "sandbox": f"10.0.2.2/{SSH_PORT}"}
    script = "".join(f"timeout 9 bash -c 'echo >/dev/tcp/{place}' && echo {name}; " for name, place in tries.items())
    run = obey(f'exec >"$2"; {script}cd /var/tmp/diva; find . -type f | sort')
    assert run["answer"].split() == ["itself", "./command.sh", "./input/text/page.txt", "./output/out.txt"]


@pytest.mark.parametrize(
    ("script", "code", "logged"),
    [
        ("echo waiting; sleep 999", "timeout", "waiting"),
        ("cat /dev/urandom >~/filler", "output-too-large", ""),
        ('truncate -s 50M "$2"', "output-too-large", ""),
        ("python3 -c 'x = [b\"x\" * 10**7 for _ in range(99)]'", "out-of-memory", ""),
        ("echo no model >&2; exit 255", "exit-status", "no model"),
        ("kill -9 -1", "exit-status", ""),
        ("true", "missing-output", ""),
    ],
)
def test_a_guest_that_misbehaves_meets_the_right_limit(obey, script, code, logged):
    run = obey(script)
    assert (run["error"]["code"], logged in run["log"], "diva-report" in run["log"]) == (code, True, False), run


def test_a_wrong_password_is_named_with_a_picture_and_uses_no_quota(contest, team, guest_disk, qemu_img, tmp_path):
    qemu_img("convert", "-O", "vdi", guest_disk, disk := tmp_path / "guest.vdi")
    entry = enter(team, contest.name, contest.task, disk, "--command", "obey.sh", password="wrong horse", fails=True)
    assert entry["status"] == "rejected" and "refused the user or the password" in entry["error"]["message"]
    with Image.open(tmp_path / f"screen-{entry['id'][:8]}.png") as screen:
        assert len(screen.getcolors()) > 1
    assert team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"] == 1


def test_a_lone_disk_for_efi_that_takes_no_key_runs_with_its_password(contest, team, guest_disk, qemu_img, tmp_path):
    qemu_img("convert", "-O", "raw", guest_disk, raw := tmp_path / "disk.raw")
    no_keys = "symlink /home/team/.ssh /nowhere/at-all"
    subprocess.run(["debugfs", "-w", "-R", no_keys, f"{raw}?offset={65 * 2**20}"], check=True)
    with raw.open("r+b") as file:
        file.write(bytes(512))
    subprocess.run(["sfdisk", "-q", raw], input=b"label: gpt\n2048,131072,U\n133120,6144000,L\n", check=True)
    qemu_img("convert", "-O", "qcow2", raw, disk := tmp_path / "disk.qcow2")
    entry = enter(team, contest.name, contest.task, disk, "--command", "obey.sh")
    assert entry["score"]["score"] == 1
    logs = trial_logs(team)
    assert "Booting with EFI" in logs and "takes no key" in logs and PASSWORD not in logs


def test_a_machine_that_ignores_its_power_button_and_loses_the_key_runs(contest, team, guest_disk, qemu_img, tmp_path):
    qemu_img("convert", "-O", "raw", guest_disk, raw := tmp_path / "disk.raw")
    files = {
        "/etc/tmpfiles.d/forget.conf": "r! /home/team/.ssh/authorized_keys\n",
        "/etc/systemd/logind.conf": "[Login]\nHandlePowerKey=ignore\n",
    }
    for name, text in files.items():
        (tmp_path / "file").write_text(text)
        requests = f"rm {name}\ncd {Path(name).parent}\nwrite {tmp_path / 'file'} {Path(name).name}\n"
        subprocess.run(["debugfs", "-w", "-f", "-", f"{raw}?offset={65 * 2**20}"], input=requests.encode(), check=True)
    qemu_img("convert", "-O", "qcow2", raw, disk := tmp_path / "disk.qcow2")
    assert enter(team, contest.name, contest.task, disk, "--command", "obey.sh")["score"]["score"] == 1
    logs = trial_logs(team)
    assert "was turned off" in logs and "lost the key" in logs and "takes no key" not in logs


def test_a_machine_with_no_ssh_server_is_named(contest, team, guest_disk, qemu_img, tmp_path):
    qemu_img("convert", "-O", "raw", guest_disk, raw := tmp_path / "disk.raw")
    subprocess.run(["debugfs", "-w", "-R", "rm /usr/sbin/sshd", f"{raw}?offset={65 * 2**20}"], check=True)
    qemu_img("convert", "-O", "vmdk", raw, disk := tmp_path / "disk.vmdk")
    ova = write_ova(tmp_path / "guest.ova", disk, descriptor(controller="lsilogic", card="VmxNet3"))
    entry = enter(team, contest.name, contest.task, ova, "--command", "obey.sh", fails=True)
    assert "has no SSH server" in entry["error"]["message"] and entry["trial"]["outputs"]["screen"]["size"] > 0


def test_a_machine_that_waits_with_an_encrypted_partition_is_named(contest, team, qemu_img, tmp_path):
    # The boot code halts for ever.
    start = (b"\xf4\xeb\xfd".ljust(510, b"\0") + b"\x55\xaa").ljust(2**20, b"\0")
    (raw := tmp_path / "disk.raw").write_bytes(start + b"LUKS\xba\xbe".ljust(2**20, b"\0"))
    qemu_img("convert", "-O", "qcow2", raw, disk := tmp_path / "disk.qcow2")
    entry = enter(team, contest.name, contest.task, disk, "--command", "run.sh", fails=True)
    assert "Its disk is encrypted" in entry["error"]["message"]


@pytest.mark.parametrize("firmware", ["BIOS", "EFI"])
def test_a_machine_that_does_not_boot_is_named(contest, team, qemu_img, tmp_path, firmware):
    # The boot code only tells the BIOS to try the next device.
    (raw := tmp_path / "disk.raw").write_bytes(b"\xcd\x18".ljust(510, b"\0") + b"\x55\xaa" + bytes(2**20 - 512))
    qemu_img("convert", "-O", "vmdk", raw, disk := tmp_path / "disk.vmdk")
    ova = write_ova(tmp_path / "empty.ova", disk, descriptor(firmware=firmware))
    entry = enter(team, contest.name, contest.task, ova, "--command", "run.sh", fails=True)
    assert "found nothing to start" in entry["error"]["message"] and "screen" in entry["trial"]["outputs"]


def test_a_machine_can_be_checked_with_no_server(engine, guest_disk, tmp_path):
    ova = write_ova(tmp_path / "guest.ova", guest_disk, descriptor(controller="PIIX4", card="PCNet32"))
    env = {"DIVA_TOKEN": "", "XDG_CONFIG_HOME": str(tmp_path), "DIVA_VM_PASSWORD": PASSWORD}
    options = ("--vm", ova, "--vm-user", USER, "--command", "layout.py", "--task", "hisdoc-layout")
    done = run_diva("check", *options, env=env)
    assert "disks: ide; network: pcnet" in done.stderr and "mean_iu on this item: 0." in done.stdout
