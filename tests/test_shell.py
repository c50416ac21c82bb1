import json
import subprocess
import sys

from fastsr.shell import command_line

WORDS = ["train_*", "400:700:10", "a,b", "R&D (2)", "it's", "C:\\my data\\", 'a "b"', ""]


def test_this_system_s_shell_gives_the_words_back():
    line = command_line([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *WORDS])
    assert json.loads(subprocess.run(line, shell=True, capture_output=True, check=True).stdout) == WORDS


def test_windows_gets_no_single_quotes(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(["train_*", "a\\b.npz", "R&D", "my data\\"]) == r'train_* a\b.npz "R&D" "my data\\"'
