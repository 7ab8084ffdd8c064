"""More text than a window holds, with a model that knows only what each request shows it."""

import re

from sessions_app.agent.attachments import read_upload
from sessions_app.context import tokens
from tests.chat import words
from tests.documents import pdf
from tests.provider import call, calls, say


def folder_reader(request):
    """Reads each listed file to its end, and saves every code word that it meets in a note."""
    asked = {c.id: c for message in request.messages for c in message.calls}
    results = [(asked[m.call_id], m.text) for m in request.messages if m.role == "tool"]
    steps = [(made, text) for made, text in results if made.name != "notes"]
    if not steps:
        return call("list_files")
    made, text = steps[-1]
    if made.name == "write_file":
        return say("The report is written.")
    if made.name == "list_files":
        names = re.findall(r"^(\S+) \(", text, re.MULTILINE)
        note = call("notes", action="write", name="files", content=f"Files: {' '.join(names)}")
        return calls(note, call("read_file", path=names[0]))

    codes = re.findall(r"CODE-\w+", text)
    saving = [call("notes", action="append", name="codes", content=code) for code in codes]
    names, path = re.search(r'Files: ([^"\n]+)', request.text)[1].split(), made.args["path"]
    if more := re.search(r"offset=(\d+)\]$", text):
        return calls(*saving, call("read_file", path=path, offset=int(more[1])))
    if path != names[-1]:
        return calls(*saving, call("read_file", path=names[names.index(path) + 1]))
    known = dict.fromkeys(re.findall(r"CODE-\w+", request.text))
    return call("write_file", path="report.md", content=" ".join(known))


def test_a_folder_of_ten_windows_is_read_in_one_turn(working, folder, provider):
    provider.window = window = 4096
    working.configure(context_window=window)
    texts = [words(window, f"Part {number}.") for number in range(10)]
    texts[0], texts[-1] = f"CODE-heron {texts[0]}", f"{texts[-1]} CODE-otter"
    for number, text in enumerate(texts):
        (folder / f"part-{number}.txt").write_text(text)
    assert sum(map(tokens.count, texts)) > 10 * window

    provider.always(folder_reader)
    working.send("Read every file, and report the code words in report.md.")

    assert (folder / "report.md").read_text() == "CODE-heron CODE-otter"
    read = [r.visible for r in working.events("tool_result") if r.name == "read_file"]
    assert "".join(re.sub(r"\n\[\d+ more .*\]$", "", page) for page in read) == "".join(texts)
    assert len(working.events("checkpoint")) >= 10
    assert not working.events("error", "pause")
    assert working.replays()


def test_a_page_among_twelve_pdfs_is_found_three_windows_later(chat, provider, run):
    uploads = []
    for number in range(1, 13):
        pages = [words(150, f"Survey {number} of the pier, sheet {page}.") for page in range(1, 7)]
        if number == 7:
            pages[3] += " The cormorants nest on the eastern pier."
        uploads.append(read_upload(f"survey-{number}.pdf", pdf(*pages)))
    chat.send("Keep these at hand.", attachments=uploads)
    for number in range(3):
        chat.send(words(900, f"Other work {number}."))
        chat.compact()
    chat.forget()
    assert chat.meter.window == 4

    found = run(chat, "search_files", query="where does the cormorant nest?").text
    assert "cormorants" not in provider.requests[-2].text
    assert "survey-7.pdf" in provider.requests[-2].text
    assert found.startswith("[survey-7.pdf, page 4, ")
    assert "eastern" in run(chat, "read_file", path="survey-7.pdf", page=4).text
