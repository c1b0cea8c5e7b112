"""Describe the rosters and archives that Canvas, Moodle, Blackboard and Brightspace export."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Platform:
    """The conventions of one learning platform.

    Headings are written in lower case, without spaces or punctuation.
    """

    name: str
    signatures: tuple[set[str], ...]  # An export has all the headings in one of these sets.
    account: str  # The heading of the account ID that file names carry, if there is one.
    kept: tuple[str, ...]  # The columns that are uploaded with the marks.
    # A pattern for an assignment's heading, with the groups `title` and optionally `most` (its
    # maximum points).
    column: str
    upload: str  # A pattern for the part of a file's path that the platform writes.
    # A template that turns that part into the path of a feedback page. It is empty if the platform
    # accepts no such pages.
    feedback: str = "{}/feedback.html"
    new_column: str = "{}"  # A template for the heading of a new assignment.


_NAMES = ("firstname", "lastname", "surname")
CANVAS = Platform(
    "Canvas",
    signatures=({"student", "id"}, {"id", "sisloginid"}),
    account="id",
    kept=(
        *("student", *_NAMES, "id", "sisuserid", "sisloginid"),
        *("integrationid", "rootaccount", "section"),
    ),
    column=r"(?P<title>.+) \(\d+\)",
    upload=r"(?P<name>[^_]*)_(?P<late>LATE_)?(?P<account>\d+|(?<=anon_)[^_]+)_(?P<when>\d+)_",
    feedback="{}feedback.html",
)
MOODLE = Platform(
    "Moodle",
    signatures=({"identifier", "grade"}, {"identifier", "fullname"}, {"idnumber", "emailaddress"}),
    account="identifier",
    kept=(
        *(*_NAMES, "idnumber", "institution", "department", "identifier", "fullname"),
        *("emailaddress", "status", "maximumgrade", "gradecanbechanged"),
        *("lastmodifiedsubmission", "lastmodifiedgrade"),
    ),
    column=r"Assignment: (?P<title>.+?)(?: \(Real\))?",
    upload=r"(?P<name>.*?)_(?P<account>\d+)_assignsubmission_(?:file|onlinetext)_?",
)
BLACKBOARD = Platform(
    "Blackboard",
    signatures=({"lastname", "firstname", "username"},),
    account="username",
    kept=(*_NAMES, "username", "studentid", "lastaccess", "availability"),
    column=r"(?P<title>.+?) ?(?:\[Total Pts: (?:up to )?(?P<most>[\d.,]+)[^\]]*\] ?)?\|\d+",
    upload=r"[^_]*_(?P<account>.+?)_attempt_(?P<when>\d{4}(?:-\d\d){5})",
    feedback="",
)
BRIGHTSPACE = Platform(
    "Brightspace",
    signatures=({"orgdefinedid"}, {"endoflineindicator"}),
    account="",
    kept=("orgdefinedid", "username"),
    column=r"(?P<title>.+) Points Grade(?: <.*?MaxPoints:(?P<most>[\d.,]+).*>)?",
    new_column="{} Points Grade",
    upload=r"(?P<account>\d+-\d+) - (?P<name>.+?) - "
    r"(?P<when>(?:(?! - ).)*?\d{4}[\d\s:_]*(?:[AP]M)?)",
)
# The platforms with the most distinctive headings come first.
PLATFORMS = (BRIGHTSPACE, MOODLE, BLACKBOARD, CANVAS)


def platform_of(headings: set[str]) -> Platform | None:
    """Return the platform whose export has these headings, or None."""
    return next((p for p in PLATFORMS if any(each <= headings for each in p.signatures)), None)


@dataclass(frozen=True)
class Upload:
    """What a platform wrote into a file's path. The student typed none of it."""

    platform: Platform
    account: str
    name: str
    order: str  # A later upload sorts later.
    is_late: bool
    prefix: str  # All that the platform wrote. The student's own file name may follow it.


def read_upload(part: str, expected: Platform | None = None) -> Upload | None:
    """Parse the name of a file or folder. Return None unless a platform wrote it.

    The pattern of the `expected` platform is tried first.

    >>> upload = read_upload("leeann_LATE_4101_882_hw with Bob.ipynb")
    >>> upload.account, upload.name, upload.is_late, upload.prefix
    ('4101', 'leeann', True, 'leeann_LATE_4101_882_')
    """
    for platform in sorted(PLATFORMS, key=lambda platform: platform is not expected):
        if match := re.match(platform.upload, part):
            fields = match.groupdict("")
            return Upload(
                platform,
                fields["account"],
                fields.get("name", ""),
                _sortable(fields.get("when", "")),
                bool(fields.get("late")),
                match[0],
            )
    return None


def without_copy_number(path: str) -> str:
    """Remove the number that a platform or a browser adds to the name of a second copy.

    >>> without_copy_number("hw-1.ipynb"), without_copy_number("code/tools (2).py")
    ('hw.ipynb', 'code/tools.py')
    """
    return re.sub(r"(-\d+| ?\(\d+\))(?=\.\w+$)", "", path)


def _sortable(when: str) -> str:
    """Convert an upload's date or serial number to text that sorts in order of time."""
    with suppress(ValueError):
        padded = re.sub(r"\s(\d{3}\s)", r" 0\1", when)
        return datetime.strptime(padded, "%b %d, %Y %I%M %p").isoformat()
    return when.zfill(20)
