"""Named pieces of markup that a document defines once and uses anywhere."""

from collections.abc import Callable

from coherence_eval.authoring.pictures import Unusable

MAX_SUBSTITUTED = 20 * 2**20


class Substitutions:
    """Definitions can use each other, so a small file could otherwise expand without end."""

    def __init__(self, render: Callable[[str], str]) -> None:
        self._render = render
        self._rendered: dict[str, str] = {}
        self._total = 0

    def html(self, name: str) -> str:
        if name not in self._rendered:
            self._rendered[name] = ""  # what a circular definition finds
            self._rendered[name] = self._render(name)
        self._total += len(self._rendered[name])
        if self._total > MAX_SUBSTITUTED:
            raise Unusable(f"over the limit of {MAX_SUBSTITUTED // 2**20} MB of substituted text")
        return self._rendered[name]
