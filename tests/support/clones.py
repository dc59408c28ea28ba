"""Stand-ins for clones of the authors' repositories: their file and function names, with words of our own."""

import random
import subprocess

from PIL import Image

from tests.support.upstream import HEAD, make_checkout

ERROR_ANALYSIS = """
import json

def _asked(record: Dict[str, Any]):
    return record["raw_input"]["prompt"]

def build_judge_text(record: Dict[str, Any]) -> str:
    return f" Why? {_asked(record)}|{record['raw_output']}|{json.dumps([record['prediction'], record['answer']])}\\n\\n"
"""
ALIGN_PROMPT = """
CRITIC_PROMPT_ZHV2 = {
    "General": "  评 {history}|{question}|{questionType}|{refAnswer}|{assistant}|{warnings} {{end}}\\n ",
    "Types": {"描": "看细节", "数": "数准"},
}
category_CN = {"Descrpition": "描", "Counting": "数"}
"""
ALIGN_EVALUATE = """
class Evaluator:
    def one(self, response):
        def process_history(history):
            return "".join(f"({turn['user']}/{turn['assistant']})" for turn in history)
"""
MMIE_PROMPTS = """
TAIL = "Q\\n{question}A\\n{answer}"

def get_prompt(data_id):
    for code in ("SA", "PBL", "MSR"):
        if code in data_id:
            return f"Rubric {code} " + TAIL + ("Right: {gt_answer}\\n" if code == "MSR" else " ")
"""
MIR_INFER = """
import json, re
MIN_PIXELS = 4 * 28 * 28
MAX_PIXELS = 9 * 28 * 28
OPTION_PROMPT = "Pick:"
POST_PROMPT = "Then say why."

def create_messages(question, image_paths, options):
    paths, content = list(image_paths), []
    for piece in filter(str.strip, re.split("(<image>)", question)):
        is_picture = piece == "<image>" and paths
        content.append({"type": "image", "image": paths.pop(0)} if is_picture else {"type": "text", "text": piece})
    content.append({"type": "text", "text": f"{OPTION_PROMPT} {json.dumps(options)} {POST_PROMPT}"})
    return [{"role": "user", "content": content}]
"""
MMMU_CONFIG = """
task_instructions: [" Think. "]
multi_choice_example_format: ["{}|{}|Letter?"]
short_ans_example_format: ["{}|Word?"]
"""
MMMU_PRO_PROMPTS = """
cot: {vision: Copy and reason., standard: Reason.}
direct: {vision: Look., standard: "Letter?"}
"""
BLINK_MATCHER = """
def build_prompt(question, options, prediction):
    return f"Match {prediction} with {options}"
"""
MUIR_PROMPT = """
def create_prompt(sample):
    return f"Q {sample['question']} O {' / '.join(sample['options'])} A"
"""
_FILES = {
    "mmmu": {"mmmu/configs/llava1.5.yaml": MMMU_CONFIG},
    "mmmu-pro": {"mmmu-pro/prompts.yaml": MMMU_PRO_PROMPTS},
    "blink": {"eval/test_benchmark.py": "\ndisclaimer = 'No names. '\n", "eval/multiple_choice.py": BLINK_MATCHER},
    "muirbench": {"eval/utils/preprocess.py": MUIR_PROMPT},
    "coherence": {"code/main_experiment/error_analysis.py": ERROR_ANALYSIS},
    "alignmmbench": {"prompt.py": ALIGN_PROMPT, "evaluate.py": ALIGN_EVALUATE},
    "mmie": {"prompts.py": MMIE_PROMPTS},
    "mir": {"vlm_infer.py": MIR_INFER},
}


def make_clone(name, folder):
    folder.mkdir(parents=True)
    if name == "coherence":
        make_checkout(folder)
    for file, source in _FILES[name].items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(HEAD * file.endswith(".py") + source, encoding="utf-8")
    return folder


def commit(folder):
    """Makes it a repository, and returns its commit."""
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the files", "--no-gpg-sign"]):
        subprocess.run([*git, *command], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def awkward_pictures(folder):
    """Transparent, palette, grey, CMYK, rotated, large and already fitting ones."""
    noise = Image.frombytes("RGBA", (90, 61), random.Random(0).randbytes(90 * 61 * 4))
    turned, flat = Image.Exif(), noise.convert("RGB")
    turned[0x0112] = 6
    noise.save(folder / "transparent.png")
    flat.convert("P").save(folder / "palette.png", transparency=3)
    flat.save(folder / "keyed.png", transparency=flat.getpixel((0, 0)))
    noise.convert("LA").save(folder / "grey.png")
    flat.convert("CMYK").save(folder / "cmyk.jpg")
    flat.save(folder / "turned.jpg", exif=turned)
    flat.resize((1500, 900)).save(folder / "large.jpg")
    flat.resize((560, 448)).save(folder / "fitting.jpg")
    return sorted(folder.glob("*.[pj][np]g"))
