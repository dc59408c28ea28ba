"""A stand-in for a clone of the published harness: its file and function names, with words of our own."""

HEAD = "import a_library_that_is_not_installed\nfrom typing import Any, Dict\nraise SystemExit('the module ran')\n"
MAIN = """
def build_prompt_part1(sample: Dict[str, Any]) -> str:
    counts = f"{sample['num_placeholders']}/{len(sample['image_sequence'])}"
    return f"  Stand-in {{{sample['title']}}} {counts}\\n{sample['content']}\\n"

def build_prompt_part2(sample: Dict[str, Any]) -> str:
    return "\\nGive the list. "
"""
ABLATION = """
def build_prompt_image_only_part1(sample: Dict[str, Any]) -> str:
    return "Pictures alone."

def build_prompt_image_only_part2(sample: Dict[str, Any]) -> str:
    return "Order them."

def build_prompt_text_only(sample: Dict[str, Any]) -> str:
    return "Words alone: " + sample["content"]
"""


def make_checkout(folder):
    files = {
        "main_experiment/evaluate_arrangement_vllm.py": MAIN,
        "ablation_experiment/evaluate_arrangement_ablation_vllm.py": ABLATION,
    }
    for name, source in files.items():
        (folder / "code" / name).parent.mkdir(parents=True)
        (folder / "code" / name).write_text(HEAD + source)
    return folder
