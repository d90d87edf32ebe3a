import subprocess

from hypothesis import given
from hypothesis import strategies as st

from sandboxd import paths, script
from sandboxd.capture import Capture
from sandboxd.protocol.commands import Command
from sandboxd.sessions.backlog import Backlog

chunks = st.lists(st.binary(max_size=400), max_size=12)


@given(chunks, st.integers(0, 600))
def test_a_capture_is_a_head_and_a_tail_within_its_limit(parts, limit):
    capture, whole = Capture(limit), b"".join(parts)
    for part in parts:
        capture.add(part)
    kept = capture.value()
    assert capture.truncated == (len(whole) > limit)
    assert len(kept) <= limit
    if b" bytes omitted ...]\n" in kept:
        head, _, rest = kept.partition(b"\n[... ")
        omitted, _, tail = rest.partition(b" bytes omitted ...]\n")
        assert whole.startswith(head) and whole[len(head) + int(omitted) :] == tail
    elif capture.truncated:
        assert kept == whole[: limit - limit // 2] + whole[len(whole) - limit // 2 :]
    else:
        assert kept == whole


@given(st.lists(st.integers(0, 300), max_size=12), st.integers(0, 600))
def test_a_capture_of_whole_lines_holds_no_part_of_one(lengths, limit):
    capture, lines = Capture(limit, whole_lines=True), [b"<%b>" % (b"x" * n) for n in lengths]
    for line in lines:
        capture.add(line + b"\n")
    assert len(capture.value()) <= limit
    assert {line for line in capture.value().split() if b"x" in line or b"<" in line} <= set(lines)


@given(st.lists(st.tuples(st.sampled_from(["stdout", "stderr"]), st.binary(min_size=1))), st.data())
def test_a_backlog_gives_all_from_any_offset(writes, data):
    def bytewise(pieces):
        return [(stream, byte) for stream, piece in pieces for byte in piece]

    backlog = Backlog()
    for write in writes:
        backlog.add(*write)
    offset = data.draw(st.integers(0, len(bytewise(writes))))
    output = backlog.read(offset, 0)
    assert (output.offset, bytewise(output.pieces)) == (offset, bytewise(writes)[offset:])


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_a_variables_value_stays_text(value):
    text = script.compose(Command('printf %s "$V"', env={"V": value}))
    assert subprocess.run(["sh"], input=text, capture_output=True).stdout == value.encode()


@given(st.lists(st.lists(st.sampled_from(["a", "a-b", "b"]), min_size=1).map("/".join)))
def test_outermost_folders_cover_all_and_nest_none(folders):
    kept = paths.outermost(folders)
    assert all(sum(paths.within(folder, outer) for outer in kept) == 1 for folder in folders)
