"""What holds for every command: repeated options, and the exit status of a failure."""

import pytest
from typer.main import get_command

from kit.cli import app
from kit.errors import InputError


def options_with_one_value(command, path=()):
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from options_with_one_value(subcommand, (*path, name))
    for option in command.params:
        if option.param_type_name == "option" and not (option.multiple or option.is_flag):
            yield path, option


def test_every_option_that_takes_one_value_refuses_a_second():
    command = get_command(app)
    options = list(options_with_one_value(command))
    assert {path[0] for path, _ in options} == set(command.commands)
    for path, option in options:
        values = ["1"] * option.nargs
        words = [*path, option.opts[0], *values, option.opts[-1], *values]
        with pytest.raises(InputError, match=f"{option.opts[0]} .*2 times"):
            command.main(words, standalone_mode=False)


def test_opposite_flags_are_refused_but_repeatable_options_are_not(run_kit, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,y\n" + "1,2,3,0\n4,5,6,1\n")
    command = ["audit", tmp_path / "t.csv", "--target", "y"]
    done = run_kit(*command, "--day-first", "--month-first")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert run_kit(*command, "--drop", "a", "--drop=b", "--json", "--json").returncode == 0


@pytest.mark.parametrize(
    ("error", "status", "has_traceback"),
    [
        (MemoryError, 2, False),
        (EOFError, 2, False),
        (BrokenPipeError, 141, False),
        (ZeroDivisionError, 2, True),
    ],
)
def test_a_failure_never_has_the_exit_status_of_a_leak(
    run_kit, monkeypatch, error, status, has_traceback
):
    def fail(*_):
        raise error

    monkeypatch.setattr("kit.table.reading.read_train_and_test", fail)
    done = run_kit("audit", "t.csv", "--target", "y")
    assert (done.returncode, "Traceback" in done.stderr) == (status, has_traceback)
    assert has_traceback or done.stderr.count("\n") <= 1


@pytest.mark.parametrize(
    "command",
    [
        ["audit", "--target", "y"],
        ["froc", "--label", "y", "--score", "x", "--patient", "id", "--images", 4],
    ],
)
def test_the_skip_option_that_an_error_names_settles_it(run_kit, tmp_path, command):
    (tmp_path / "t.csv").write_text("id,x,y\na,1,0\nb,4,1\nSource: the porter\n")
    done = run_kit(*command, tmp_path / "t.csv")
    assert done.returncode == 2 and "--skip 4." in done.stderr
    done = run_kit(*command, tmp_path / "t.csv", "--skip", 4)
    assert done.returncode == 0 and "Skipped line 4" in done.stderr
