"""The check command."""

from pathlib import Path

from coherence_eval.cli.arguments import Config, Loaded
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE
from coherence_eval.cli.variant import Variant
from coherence_eval.config.model import Prices
from coherence_eval.config.options import ImagePolicy, Options, Sampling, Selection, changed
from coherence_eval.problems import printable

_EXAMPLES = 5


def check(
    data: Path,
    *,
    input_price: float | None = None,
    output_price: float | None = None,
    max_tokens: int = Sampling.max_tokens,
    presets: Loaded,
    selection: Selection = Selection(),
    variant: Variant = Variant(),
    policy: ImagePolicy = ImagePolicy(),
    config: Config = (),
) -> int:
    """Validate a dataset, and estimate a run's confidence interval, tokens and cost.

    It checks every item and decodes every picture, but sends no request to a model.

    Example: coherence-eval check datasets --input-price 2.5 --output-price 10

    Parameters
    ----------
    data
        A data file, or the folder of a dataset.
    input_price
        The price of a million input tokens.
    output_price
        The price of a million output tokens.
    max_tokens
        The maximum number of tokens that the run will allow in a reply.
    """
    from coherence_eval.analysis.expected_interval import interval_note
    from coherence_eval.data.check import MIN_SIDE, check_data
    from coherence_eval.data.tokens import UTF8_BYTES_PER_TOKEN

    sampling = Sampling(max_tokens=max_tokens)
    found = check_data(data, Options(selection, sampling, policy, variant=changed(variant), presets=presets))
    lines = [*map(str, found.faults), *found.notes]
    if small := list(found.small.values()):
        lines.append(
            f"Warning: {len(small):,} {'picture has' if len(small) == 1 else 'pictures have'} a side under {MIN_SIDE} "
            "px, which Qwen2.5-VL's processor may refuse. For such a model, enlarge or pad each one"
            f"{', or raise --max-pixels' if policy.max_pixels else ''}."
        )
        lines += [f"  {one}" for one in small[:_EXAMPLES]]
        if len(small) > _EXAMPLES:
            lines.append(f"  and {len(small) - _EXAMPLES:,} more")
    lines.append(f"{found.items:,} valid items, {found.pictures:,} pictures, {len(found.faults):,} faults")
    if found.needs_judge:
        lines.append(f"Only a judge can score {found.needs_judge:,} of them: give the run a --judge.")
    lines += [
        f"By {grouping}: {', '.join(f'{name} {count:,}' for name, count in counts.items())}"
        for grouping, counts in found.groups.items()
    ]
    requests = found.requests
    largest, fullest, longest = (
        max(requests, key=lambda size: getattr(size, n)) for n in ("bytes", "pictures", "tokens")
    )
    sent, most = sum(size.tokens for size in requests), sum(size.longest_reply for size in requests)
    if found.metric:
        lines.append(interval_note(found.metric, found.rows))
    lines += [
        f"Largest request: {largest.bytes / 1e6:.1f} MB ({largest.item}); most pictures: {fullest.pictures} "
        f"({fullest.item}); most tokens: about {longest.tokens:,} ({longest.item})",
        f"{len(requests):,} requests: about {sent:,} input tokens, and at most {most:,} output tokens",
        *_cost_lines(sent, most, Prices(input_price, output_price)),
        f"This assumes a token for every {UTF8_BYTES_PER_TOKEN} bytes of text and every 28 x 28 pixels, no downscaling "
        "by the provider, no re-asks and no judge. A run with --limit 20 gives the real rate.",
    ]
    print("\n".join(map(printable, lines)))
    return INCOMPLETE if found.faults else COMPLETE


def _cost_lines(sent: int, most: int, prices: Prices) -> list[str]:
    from coherence_eval.store.usage import BATCH_DISCOUNT, Usage

    least, longest = Usage(input_tokens=sent), Usage(input_tokens=sent, output_tokens=most)
    if least.cost(prices) is None:
        return [f"Cost: give --input-price and --output-price for an estimate. Batches cost {BATCH_DISCOUNT:.0%} less."]
    ways = {"Cost": (least, longest), "Cost in batches (--batch)": (least.batched(), longest.batched())}
    return [
        f"{way}: about {low.cost(prices):,.2f} for the input, and {high.cost(prices):,.2f} in all "
        "if every reply runs to its limit"
        for way, (low, high) in ways.items()
    ]
