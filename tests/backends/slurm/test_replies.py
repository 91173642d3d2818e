"""What Slurm prints, the operator's flags, and what is asked of Slurm."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.backends.base import Resources
from diva_platform.backends.slurm import diagnosis, flags, replies, shapes
from diva_platform.backends.slurm.replies import ListedJob
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault

NODES = "main*|up|1-00:00:00|64|4000\nmain*|up|1-00:00:00|8|64000\nshort|down|30:00|2+|1000+\nempty|up|infinite|0|0\n"
tokens = st.text("0123456789abcdef", min_size=1)
lines = st.text(st.characters(exclude_characters="\n"))


@given(tokens, tokens, tokens, lines, lines)
def test_a_job_is_found_among_the_users_others(site, owner, token, reason, other):
    name = replies.job_name(site, owner, token)
    text = f"6|RUNNING|my {other}|None\n7|PENDING|{name}|{reason}\n8_[1-9]|PENDING|{name}|None\n"
    assert replies.jobs(text) == [ListedJob("7", "PENDING", site, owner, token, reason)]


@given(st.text() | st.text("0123456789|:-*+=up\n"))
def test_noise_yields_no_job_and_no_error(text):
    assert replies.jobs(text) == []
    assert all(kind.cpus > 0 for kind in replies.node_kinds(text))
    assert replies.controller(replies.configuration(text)) is None


@given(st.integers(0, 365), st.integers(0, 23), st.integers(0, 59), st.integers(0, 59))
def test_every_form_of_a_time_is_read(days, hours, minutes, seconds):
    assert replies.minutes(f"{minutes}") == replies.minutes(f"{minutes}:{seconds:02}") == minutes
    assert replies.minutes(f"{hours}:{minutes:02}:{seconds:02}") == 60 * hours + minutes
    assert replies.minutes(f"{days}-{hours}") == 1440 * days + 60 * hours
    for end in ("", f":{seconds:02}"):
        assert replies.minutes(f"{days}-{hours:02}:{minutes:02}{end}") == 1440 * days + 60 * hours + minutes


@pytest.mark.parametrize(
    ("host", "port", "address"),
    [("head", "6817", "head"), ("head(10.0.0.1)", "6817-6820", "10.0.0.1"), ("head(fd00::1)", "6817", "fd00::1")],
)
def test_the_controllers_address_is_read(host, port, address):
    text = f"Configuration data as of now\nSlurmctldHost[0]  = {host}\nSlurmctldHost[1] = spare\nSlurmctldPort = {port}"
    assert replies.controller(replies.configuration(text)) == (address, 6817)


@pytest.mark.parametrize(
    ("needed", "rows", "max_minutes", "asked"),
    [
        (Shape(2, 500, 10), slice(2), None, Shape(2, 500, 15)),
        (Shape(99, 500, 10), slice(2), None, Shape(64, 500, 15)),
        (Shape(99, 5000, 10), slice(2), 12, Shape(8, 5000, 12)),
        (Shape(4, 5000, 60), slice(2, None), None, Shape(2, 1000, 30)),
        (Shape(4, 5000, 60), slice(0), None, Shape(4, 5000, 65)),
    ],
)
def test_a_job_asks_for_what_one_node_has(needed, rows, max_minutes, asked):
    assert needed.request(replies.node_kinds(NODES)[rows], max_minutes) == asked


def test_a_run_gets_whole_cpus_and_the_largest_still_fits():
    assert Shape.of(Resources(0.1, 2**20), 1).cpus == 1 and Shape.of(Resources(1.2, 2**20), 1).cpus == 2
    assert Shape.of(shapes.largest(replies.node_kinds(NODES)), 61) == Shape(64, 64000, 4)


def test_ordinary_flags_pass():
    found = flags.read("--qos low --comment='a $(b)' --no-kill --time=2:00:00 --exclude=n[1-3] --nice")
    assert found == flags.Flags(["--qos=low", "--comment=a $(b)", "--no-kill", "--exclude=n[1-3]", "--nice"], 120)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("--mem=0", "CPUs or memory"),
        ("--qos=low --mem-per-cpu 4G", "CPUs or memory"),
        ("--exclus", "CPUs or memory"),
        ("--time-min=1", "before its time"),
        ("--time=UNLIMITED", "at least a minute"),
        ("--get-user-env", "other variables"),
        ("--array=1-9", "follows its jobs"),
        ("--partition=gpu", "DIVA_SLURM_PARTITION"),
        ("-c8", "long form"),
        ("--qos=low script.sh", "long form"),
        ("--comment='open", "cannot be split"),
    ],
)
def test_a_flag_that_would_undo_a_promise_is_refused(text, words):
    with pytest.raises(PlatformFault, match=words):
        flags.read(text)


@pytest.mark.parametrize(
    ("config", "rows", "found"),
    [
        ({}, slice(2), {}),
        ({}, slice(0), {"partition": "failed"}),
        ({}, slice(2, 3), {"partition": "warning"}),
        ({"TaskPlugin": "task/affinity"}, slice(2), {"slurm-cgroups": "warning"}),
        ({"PreemptMode": "GANG,SUSPEND"}, slice(2), {"slurm-preemption": "warning"}),
    ],
)
def test_the_doctor_points_at_the_clusters_settings(config, rows, found):
    findings = diagnosis.findings({"TaskPlugin": "task/cgroup"} | config, replies.node_kinds(NODES)[rows])
    assert {one.check: one.status for one in findings if one.remedy} == found
