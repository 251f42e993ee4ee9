"""Its options, and what it prints."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from tercet._errors import BY_STATUS, Error, RefusedError
from tercet._generate.costs import Costs
from tercet._generate.text import Vocabulary
from tercet._generation import Decoder, Generator
from tercet._progress import show_progress
from tercet._session import Session

EXAMPLES = """\
The text goes to standard output, and its cost to standard error.

Examples:
  optimum-cli export onnx --model openai-community/gpt2 --task text-generation-with-past gpt2
  tercet generate gpt2 "Once upon a time" --max-tokens 32
  tercet generate gpt2 --key clinic.key --tokenizer gpt2 --pad-prompt 64 --pad-answer < prompt.txt
"""
SETTINGS = "protocol", "range", "frac_bits"


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tercet generate",
        description="Continue a secret prompt with a secret language model.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", help="a folder or an ONNX file from Optimum, or with --key a served name")
    add("prompt", nargs="?", help="default: standard input, which other users cannot list")
    add("--max-tokens", type=int, default=32, metavar="N", help="default: 32")
    add("--temperature", type=float, default=0, metavar="T", help="default: 0, for the likeliest")
    add("--top-k", type=int, default=50, metavar="K", help="or 0 for all tokens (default: 50)")
    add("--chat", action="store_true", help="put the prompt into the model's chat template")
    add("--pad-prompt", type=int, default=0, metavar="N", help="hide a length of up to N tokens")
    add("--pad-answer", action="store_true", help="always compute --max-tokens tokens")
    add("--tokenizer", type=Path, metavar="FOLDER", help="default: the model's folder")
    add("--costs", action="store_true", help="print each token's cost")
    add = parser.add_argument_group("on this machine").add_argument
    add("--protocol", metavar="NAME", help="default: beaver")
    add("--range", choices=["automatic", "network", "wide"], help="default: automatic")
    add("--frac-bits", type=int, metavar="BITS", help="default: 16")
    add = parser.add_argument_group("with workers").add_argument
    add("--key", type=Path, metavar="FILE", help="this client's private key")
    add("--session", type=Path, metavar="FILE", help="default: session.toml")
    options = parser.parse_intermixed_args(words)

    options.settings = {x: vars(options)[x] for x in SETTINGS if vars(options)[x] is not None}
    if options.key and options.settings:
        parser.error("the workers' session file has the protocol, the range and the precision")
    if options.key and not options.tokenizer:
        parser.error("a served model needs --tokenizer, the folder of its tokenizer.json")
    if options.session and not options.key:
        parser.error("--session needs --key")
    if min(options.max_tokens, options.top_k, options.pad_prompt) < 0:
        parser.error("--max-tokens, --top-k and --pad-prompt must not be negative")
    return options


def model_file(options: argparse.Namespace) -> Path:
    path = Path(options.model)
    file = path / "model.onnx" if path.is_dir() else path
    if not file.exists():
        raise RefusedError(
            f"there is no {file}; export a model with `optimum-cli export onnx --model NAME --task "
            "text-generation-with-past FOLDER`, or give --key for one that workers serve"
        )
    return file


def open_generator(options: argparse.Namespace, context: int) -> tuple[Session, Generator]:
    if options.key:
        session = Session.connect(options.session or "session.toml", options.key)
        return session, session.generator(options.model)
    session = Session.local(**options.settings)
    return session, session.share(Decoder.load(model_file(options), context))


def generate(options: argparse.Namespace) -> None:
    vocabulary = Vocabulary(options.tokenizer or model_file(options).parent)
    text = sys.stdin.read().removesuffix("\n") if options.prompt is None else options.prompt
    prompt = vocabulary.encode(text, options.chat)
    context = max(len(prompt), options.pad_prompt) + options.max_tokens
    if context > (vocabulary.most_tokens or context):
        raise RefusedError(
            f"the prompt and --max-tokens make {context} tokens, and the model takes "
            f"{vocabulary.most_tokens}; shorten the one, or lower the other"
        )

    show_progress(False)
    layout = "{l_bar}{bar}| {elapsed}"
    with tqdm(desc="Sharing", total=1, leave=False, disable=None, bar_format=layout) as bar:
        session, generator = open_generator(options, context)
        costs = Costs(session)
        bar.set_description("Reading the prompt")

        def on_prompt(part: float) -> None:
            bar.update(part - bar.n)
            if part == 1:
                costs.end_step()
                bar.set_description("Writing")
                bar.reset(options.max_tokens)

        def on_token() -> None:
            costs.end_step()
            bar.update()
            if options.costs:
                print(f"Token {len(costs.steps) - 1}: {costs.steps[-1]}", file=sys.stderr)

        tokens = generator.generate(
            prompt,
            options.max_tokens,
            temperature=options.temperature,
            top_k=options.top_k,
            stop=vocabulary.stop_tokens,
            pad_prompt=options.pad_prompt,
            pad_answer=options.pad_answer,
            on_prompt=on_prompt,
            on_token=on_token,
        )
    pieces = vocabulary.decode(prompt, tokens)
    for piece in ["".join(pieces)] if options.costs else pieces:
        print(piece, end="", flush=True)
    print(flush=True)
    print(costs.summary(len(prompt)), file=sys.stderr)


def main(words: Sequence[str]) -> int:
    """Gives the exit status."""
    options = parse(words)
    try:
        generate(options)
    except ModuleNotFoundError as error:
        print(f"tercet: generate needs a library; run `pip install {error.name}`", file=sys.stderr)
        return 2
    except UnicodeError as error:
        print(f"tercet: the text is not in this terminal's encoding: {error}", file=sys.stderr)
        return 2
    except Error as error:
        print(f"tercet: {error}", file=sys.stderr)
        return next(status for status, kind in BY_STATUS.items() if kind is type(error))
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
