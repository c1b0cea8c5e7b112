"""`kit lab`, `kit handout` and `kit grade`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from kit.cli import options
from kit.errors import InputError

if TYPE_CHECKING:
    from kit.notebook.chapters import Chapter


def lab(
    context: typer.Context,
    folder: Annotated[str, Argument(metavar="[DIR]", help="Your own folder.")] = "lessons",
    parameter: options.Parameters = None,
    quick: options.Quick = False,
    no_open: Annotated[
        bool, Option("--no-open", help="Only copy; don't start JupyterLab.")
    ] = False,
) -> None:
    """Copy the lessons, with the answers blank, and open them in JupyterLab.

    Run it again to see what is done, and to go on. Your work stays as it is, but for the values
    of parameters that you give. Further options go to JupyterLab.
    """
    from kit.course import lab as copies
    from kit.lesson.progress import next_lesson, read_progress

    source = context.get_parameter_source("folder")
    # The first word that is none of our options lands in `folder`, even if it is JupyterLab's.
    words = [] if source and source.name == "DEFAULT" else [folder, *context.args]
    named, extra = copies.split_arguments(words)
    place = Path(named).expanduser() if named else copies.own_folder()
    lessons = _chapters([], parameter, quick)
    changed = copies.set_parameters(lessons, place)
    written = copies.copy_lessons(lessons, place)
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
        for lesson in progress:
            print(f"{'next' if lesson is first else '':>6}  {lesson.path.stem:28}{lesson}")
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
        Path | None, Option(metavar="FILE", help="The class list: each student gets her own data.")
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="COL", help="The roster's column of IDs.")
    ] = None,
    include: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A file or folder that the notebooks read. Repeatable."),
    ] = None,
    parameter: options.Parameters = None,
    quick: options.Quick = False,
    output: options.Output = Path("build"),
) -> None:
    """Write student notebooks without solutions, and a private key to grade them with."""
    from kit.course.handout import make_handout
    from kit.course.key import PRIVATE, STUDENTS
    from kit.course.roster import read_roster
    from kit.notebook.library import is_appendix, lessons

    if id_column and not roster:
        raise InputError("--id goes with --roster.")
    students = read_roster(roster, id_column=id_column) if roster else []
    if students and not any(student.name for student in students):
        options.print_notes([f"{roster} has no column headed 'name', so students go by their IDs."])
    wanted = notebooks or [path.stem for path in lessons() if not is_appendix(path)]
    chapters = _chapters(wanted, parameter, quick, as_typed=True)
    with options.stopping_cleanly("Run the same command again to finish."):
        written = make_handout(
            chapters,
            output,
            roster=students,
            include=include or [],
            note=lambda text: options.print_notes([text]),
        )
    whose = f"; students, a folder each: {len(students)}" if students else ""
    print(f"Hand out:     {output / STUDENTS} (new notebooks: {len(written)}{whose})")
    print(f"Keep private: {output / PRIVATE}")


def grade(
    handout: Annotated[Path, Argument(metavar="HANDOUT_DIR", help="What kit handout wrote.")],
    submissions: Annotated[
        Path, Argument(metavar="SUBMISSIONS_DIR", help="A folder or a zip of notebooks.")
    ],
    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", min=1, help="At once. Default: one a core.")
    ] = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", min=1, help="For one run of one notebook.")
    ] = 300,
    memory: Annotated[float, Option(metavar="MB", min=1, help="For one notebook.")] = 4000,
    max_output: Annotated[
        float, Option(metavar="MB", min=1, help="What one notebook may print and write.")
    ] = 100,
    output: options.Output = Path("build"),
) -> None:
    """Run the submissions, and write a gradebook and a feedback page for each student.

    This runs students' code with your rights. Marks typed into the gradebook survive a regrade.
    """
    from kit.course import grading
    from kit.course.answers import Bench
    from kit.course.feedback import FEEDBACK, WRITTEN, write_feedback
    from kit.course.gradebook import BOOK, read_typed, write_gradebook
    from kit.course.inbox import read_inbox
    from kit.course.key import FILES, load_key, private_folder
    from kit.notebook.kernel import Limits

    private = private_folder(handout)
    key, files = load_key(private), read_inbox(submissions)
    if not any(file.cells or file.problem for file in files):
        raise InputError(f"{submissions} holds no notebook.")
    questions, name = key.questions, key.fingerprint
    read_typed(output, questions, name)  # a mistake in the gradebook should show before the wait

    if (handout / BOOK).exists() and not (output / BOOK).exists():
        options.print_notes(
            [f"This starts a new gradebook. To go on with {handout / BOOK}, give -o {handout}."]
        )
    bench = Bench(private / FILES, timeout, Limits(memory, max_output))
    with options.stopping_cleanly("Finished submissions will not run again."):
        sheets = grading.grade(key, files, bench, cache=private / "runs", workers=jobs)
    rows = write_gradebook(output, sheets, questions, name)
    write_feedback(output, key, rows)
    counts = Counter(row.status for row in rows)
    tally = ", ".join(f"{n} {status}" for status, n in counts.most_common())
    options.print_notes([tally, f"Feedback pages: {output / FEEDBACK}"])
    if any(question.written for question in questions):
        options.print_notes([f"Written answers: {output / WRITTEN}"])
    print(output / BOOK)


def _chapters(
    wanted: list[str], assignments: list[str] | None, quick: bool, *, as_typed: bool = False
) -> list["Chapter"]:
    """Notebooks with checked values. A path is made absolute, unless it is to travel `as_typed`."""
    from kit.notebook.chapters import choose, with_values
    from kit.notebook.values import parse_assignments

    chapters, typed = choose(wanted), parse_assignments(assignments or [])
    takes_quick = any("quick" in chapter.parameters for chapter in chapters)
    chapters = with_values(chapters, typed | ({"quick": True} if quick and takes_quick else {}))
    for chapter in chapters:
        for name, value in chapter.given.items():
            if as_typed and isinstance(value, str):
                chapter.given[name] = typed[name]
            elif name in chapter.paths and value:
                chapter.given[name] = str(Path(value).resolve())
    return chapters
