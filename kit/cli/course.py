"""The commands ``kit lab``, ``kit handout`` and ``kit grade``. The work is in `kit.course`."""

from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from kit.cli import options
from kit.cli.options import option
from kit.errors import InputError


def _checked_spec(spec: str | None) -> str | None:
    """Return the value of --install. Raise an error if it is empty or looks like an option."""
    if spec is not None and (not spec.strip() or spec.startswith("-")):
        raise InputError(f"--install takes a wheel or a git URL, as pip does, and not {spec!r}.")
    return spec


def _is_given(context: typer.Context, name: str) -> bool:
    """Return whether the user typed a parameter, rather than left it at its default."""
    source = context.get_parameter_source(name)
    return not (source and source.name == "DEFAULT")


Install = Annotated[
    str | None,
    option(
        "SPEC",
        "A wheel or git URL. A first cell installs the kit from it if it is missing.",
        callback=_checked_spec,
    ),
]


def lab(
    context: typer.Context,
    folder: Annotated[str, Argument(metavar="[DIR]", help="Your own folder.")] = "lessons",
    parameter: options.Parameters = None,
    quick: options.Quick = False,
    no_open: Annotated[
        bool, Option("--no-open", help="Only copy; don't start JupyterLab.")
    ] = False,
    install: Install = None,
) -> None:
    """Copy the lessons, with the answers blank, and open them in JupyterLab.

    Run it again to see what is done, and to continue. Your work is kept, and only the
    parameters that you give are changed. Further options go to JupyterLab.
    """
    from kit.course import self_study as copies
    from kit.course.student_copy import chapters_to_copy
    from kit.lesson.progress import next_lesson, read_progress

    # The first word that is none of our options lands in `folder`, even if it is JupyterLab's.
    words = [folder, *context.args] if _is_given(context, "folder") else []
    named, extra = copies.split_arguments(words)
    place = Path(named).expanduser() if named else copies.own_folder()
    lessons = chapters_to_copy([], parameter, quick)
    changed = copies.set_parameters(lessons, place)
    written = copies.copy_lessons(lessons, place, install)
    if install and len(written) < len(lessons):
        options.print_notes(["--install changes no copy that was there already."])
    if not quick and (n_quick := len(copies.quick_copies(place))):
        note = f"{n_quick} lessons are in quick mode, with less data. -p quick=false turns it off."
        options.print_notes([note])
    counts = {
        "given the new values": len(changed),
        "left as they were": len(lessons) - len(written) - len(changed),
    }
    print(
        f"{place}: {len(written)} copied",
        *(f"{n} {how}" for how, n in counts.items() if n),
        sep=", ",
    )

    progress = read_progress(place)
    first = next_lesson(progress)
    if any(lesson.done for lesson in progress):
        width = max(len(lesson.path.stem) for lesson in progress)
        for lesson in progress:
            print(f"{'next' if lesson is first else '':>6}  {lesson.path.stem:{width}}  {lesson}")
    if not no_open:
        raise typer.Exit(copies.open_jupyterlab(place, (first or lessons[0]).path.name, extra))
    options.print_notes(["The same command without --no-open opens them in JupyterLab."])


def handout(
    notebooks: Annotated[
        list[str] | None,
        Argument(
            metavar="[NOTEBOOK]...", help="A lesson's number, or a path. Default: all lessons."
        ),
    ] = None,
    roster: Annotated[
        Path | None, option("FILE", "The class list. Each student gets different data.")
    ] = None,
    id_column: Annotated[str | None, option("COL", "The roster's column of IDs.", "--id")] = None,
    include: Annotated[
        list[Path] | None, option("PATH", "A file or folder that the notebooks read. Repeatable.")
    ] = None,
    parameter: options.Parameters = None,
    quick: options.Quick = False,
    output: options.Output = Path("build"),
    install: Install = None,
    shared: Annotated[
        bool, Option("--shared", help="One notebook for the class. Each student types in an ID.")
    ] = False,
    update: Annotated[
        bool, Option("--update", help="Correct the solutions and tests, and keep the data.")
    ] = False,
) -> None:
    """Write student notebooks without solutions, and a private key to grade them with."""
    from kit.course.handout import ARCHIVE, make_handout
    from kit.course.key import PRIVATE, STUDENTS, load_key
    from kit.course.roster import Roster, read_roster
    from kit.course.student_copy import chapters_to_copy
    from kit.notebook.builtin import is_appendix, lessons

    if id_column and not roster:
        raise InputError("--id goes with --roster.")
    listed = read_roster(roster, id_column=id_column) if roster else Roster()
    if roster and not any(student.name for student in listed.students):
        options.print_notes([f"{roster} has no column headed 'name', so students go by their IDs."])
    wanted = notebooks or [path.stem for path in lessons() if not is_appendix(path)]
    chapters = chapters_to_copy(wanted, parameter, quick, as_typed=True)
    with options.stopping_cleanly("Run the same command again to finish."):
        written = make_handout(
            chapters,
            output,
            roster=listed,
            install=install,
            shared=shared,
            update=update,
            include=include or [],
            note=lambda text: options.print_notes([text]),
        )
    key = load_key(output / PRIVATE)
    each = ", ".join(f"{question.id} {question.points:g}" for question in key.questions)
    options.print_notes([f"It is out of {key.points:g} points: {each}."])
    if update:
        options.print_notes(["The key is updated. Run kit grade again to correct the marks."])
    if not key.shared:
        whose = f"; students, a folder each: {len(key.students)}" if key.students else ""
        print(f"Hand out:     {output / STUDENTS} (new notebooks: {len(written)}{whose})")
    else:
        notebook = output / STUDENTS / f"{next(iter(key.assignments))}.ipynb"
        file = output / ARCHIVE if (output / ARCHIVE).exists() else notebook
        print(f"Hand out:     {file} ({'for the whole class' if written else 'unchanged'})")
    print(f"Keep private: {output / PRIVATE}")


def grade(
    context: typer.Context,
    handout: Annotated[Path, Argument(metavar="HANDOUT_DIR", help="What kit handout wrote.")],
    submissions: Annotated[
        Path | None,
        Argument(
            metavar="[SUBMISSIONS]",
            help="A folder or zip of notebooks, or the marks that written.html saved.",
        ),
    ] = None,
    jobs: Annotated[
        int | None, option("N", "At once. Default: one a core.", "--jobs", "-j", min=1)
    ] = None,
    timeout: Annotated[float, option("SECONDS", "For one run of one notebook.", min=1)] = 300,
    memory: Annotated[float, option("MB", "For one notebook.", min=1)] = 4000,
    max_output: Annotated[
        float, option("MB", "What one notebook may print and write.", min=1)
    ] = 100,
    output: options.Output = Path("build"),
    roster: Annotated[
        Path | None, option("FILE", "A later export of the class, to match and fill.")
    ] = None,
    column: Annotated[
        str | None, option("TITLE", "The platform's assignment that gets the marks.")
    ] = None,
    out_of: Annotated[
        float | None, option("POINTS", "Scale the upload to this. Default: as exported.", min=0)
    ] = None,
    late_penalty: Annotated[
        str, option("AMOUNT", "What late work loses: points, or such as 10% of the maximum.")
    ] = "",
    zero_missing: Annotated[
        bool, Option("--zero-missing/--no-zero-missing", help="Give 0 if nothing was handed in.")
    ] = False,
) -> None:
    """Run the submissions, and write a gradebook, feedback, and the marks for your platform.

    This runs students' code with your rights. It adds to the gradebook in the output folder:
    earlier submissions, your marks and your options are kept.
    """
    from kit.course import feedback
    from kit.course.mark_store import GRADEBOOK, STORE, GradingOptions
    from kit.course.upload import UPLOAD
    from kit.course.workflow import grade_submissions

    remembered = [field.name for field in fields(GradingOptions)]
    if not _is_given(context, "output") and (handout / STORE).exists():
        output = handout
    if (handout / GRADEBOOK).exists() and not (output / GRADEBOOK).exists():
        advice = f"To go on with {handout / GRADEBOOK}, give -o {handout}."
        options.print_notes([f"This starts a new gradebook. {advice}"])
    with options.stopping_cleanly("Finished submissions will not run again."):
        batch = grade_submissions(
            handout,
            submissions,
            output,
            options={name: context.params[name] for name in remembered if _is_given(context, name)},
            roster=roster,
            workers=jobs,
        )
    counts = Counter(row.status for row in batch.rows)
    tally = ", ".join(f"{n} {status}" for status, n in counts.most_common())
    labels = {
        feedback.WRITTEN: "Mark the answers here",
        feedback.CLASS: "How the class did",
        UPLOAD: "The marks that are final so far, to upload",
        feedback.RETURNS: "Their feedback, to upload",
    }
    places = [f"{label}: {output / file}" for file, label in labels.items() if file in batch.files]
    options.print_notes([tally, f"Feedback pages: {output / feedback.FEEDBACK}", *places])
    options.print_notes(batch.notes)
    print(output / GRADEBOOK)
