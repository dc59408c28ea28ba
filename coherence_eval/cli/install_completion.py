"""The --install-completion command."""

import shlex
from pathlib import Path
from typing import Literal

from cyclopts import App
from cyclopts.completion.detect import ShellDetectionError, detect_shell

from coherence_eval.cli.arguments import command_app, command_function
from coherence_eval.cli.exits import COMPLETE
from coherence_eval.cli.main import COMMANDS, INSTALL_COMPLETION
from coherence_eval.console import say
from coherence_eval.files import standard_stream, write_atomically
from coherence_eval.problems import UsageError

Shell = Literal["bash", "zsh", "fish"]
_HOW_IT_LOADS = {
    "bash": "~/.bashrc loads it. Open a new shell to use it.",
    "zsh": "Its folder is on your fpath. Open a new shell to use it, and make sure that ~/.zshrc runs compinit.",
    "fish": "Open a new shell to use it.",
}
_ON_FPATH = "put it in a folder on your fpath, under the name _cyclopts_coherence-eval."


def install_completion(*, shell: Shell | None = None, output: Path | None = None) -> int:
    """Install tab completion for the commands, their flags and their choices. Run it again after an upgrade.

    Example: coherence-eval --install-completion --shell bash

    Parameters
    ----------
    shell
        The shell to install completion for. The default is the shell that you are using.
    output
        Write the completion script to this file, and change nothing else. By default, the script goes to the shell's
        completion folder, and a line that loads it is added to ~/.bashrc or ~/.zshrc if the shell needs one.
    """
    shell, app = shell or _current_shell(), _whole_app()
    if output is None:
        print(app.install_completion(shell=shell))
        say(f"The completion script is installed. {_HOW_IT_LOADS[shell]}")
        return COMPLETE
    printed = standard_stream(output) == 1
    write_atomically(output, [app.generate_completion(shell=shell).encode()])
    if not printed:
        print(output)
        sourcing = f"add this line to your shell's startup file: source {shlex.quote(str(output.absolute()))}"
        say(f"To use it, {_ON_FPATH if shell == 'zsh' else sourcing}")
    return COMPLETE


def _current_shell() -> Shell:
    try:
        if (shell := detect_shell()) != "powershell":
            return shell
    except ShellDetectionError:
        pass
    raise UsageError("cannot tell whether your shell is bash, zsh or fish: name it with --shell")


def _whole_app() -> App:
    """Only completion needs all the commands in one app, which takes importing every one of them."""
    app = App(name="coherence-eval", help_format="plaintext", version_flags=())
    # As a version flag, it would be offered after every command too.
    app.command(App(name="--version", help="Print the version.", version_flags=()))
    for name in (*COMMANDS, INSTALL_COMPLETION):
        app.command(command_app(name, command_function(name)))
    return app
