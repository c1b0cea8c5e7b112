"""Runs inside a lesson's kernel, around each exercise, so that one run serves every test."""

from IPython.utils.capture import capture_output

from kit.lesson.outputs import MIME, emit

_before = {}


def attempt(namespace, exercise, name, source):
    """Run a learner's attempt and its check on a copy of the namespace, and emit the outcome."""
    try:
        with capture_output() as captured:
            exec(source, dict(namespace))
        shown = [output.data.get(MIME, {}) for output in captured.outputs]
        status = [payload["status"] for payload in shown if payload.get("kind") == "answer"][-1]
    except Exception as error:
        status = f"raised {error!r}"
    emit("attempt", {"id": exercise, "name": name, "status": status}, {})


def remember(namespace):
    _before.clear()
    _before.update(namespace)


def forget(namespace, exercise):
    """Carry on as for a learner who skipped the exercise; emit the names that it overwrote."""
    names = [name for name in namespace if not name.startswith("_")]
    changed = [n for n in names if n in _before and namespace[n] is not _before[n]]
    for name in names:
        if name in _before:
            namespace[name] = _before[name]
        else:
            del namespace[name]
    emit("overwritten", {"id": exercise, "names": changed}, {})
