"""Text generation with tiny decoders, against ONNX Runtime with a cache that grows."""

import json
import re
import subprocess
import sys
import warnings
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import tokenizers
import torch
import transformers

import tercet

WORDS, LAYERS, FEATURES = 300, 2, 16
PROMPT = [5, 290, 17, 17, 44]
LONG = list(range(3, 37))


class WithPast(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask, positions, *past):
        cache = transformers.DynamicCache()
        for layer in range(LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
            cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
        logits = self.model(
            ids, attention_mask=mask, position_ids=positions, past_key_values=cache
        ).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def export(config, attention, folder):
    """With the names and the open sizes that Optimum gives."""
    torch.manual_seed(1)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention)
    caches = [f".{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
    lengths = {"input_ids": "new", "attention_mask": "all", "position_ids": "new"}
    axes = {name: {0: "batch_size", 1: length} for name, length in lengths.items()}
    axes |= {"past_key_values" + name: {0: "batch_size", 2: "past"} for name in caches}
    ones = torch.ones(1, 5, dtype=torch.int64)
    past = [torch.zeros(1, 2, 3, FEATURES) for _ in caches]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            WithPast(model.eval()),
            (ones[:, :2], ones, torch.tensor([[3, 4]]), *past),
            folder / "model.onnx",
            input_names=list(axes),
            output_names=["logits", *("present" + name for name in caches)],
            dynamic_axes=axes,
            dynamo=False,
        )
    config.save_pretrained(folder)
    words = {f"w{token}": token for token in range(WORDS)}
    words["\x1b[2J"] = words.pop("w299")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


COMMON = {"vocab_size": WORDS, "initializer_range": 0.3, "bos_token_id": 1, "eos_token_id": 2}


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    config = transformers.GPT2Config(n_embd=32, n_layer=LAYERS, n_head=2, n_positions=128, **COMMON)
    return export(config, "sdpa", tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    config = transformers.LlamaConfig(
        hidden_size=4 * FEATURES,
        intermediate_size=48,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        **COMMON,
    )
    return export(config, "eager", tmp_path_factory.mktemp("llama"))


def logits_after(folder, tokens):
    """Of each of them, with no padding and nothing cached."""
    runtime = onnxruntime.InferenceSession(folder / "model.onnx")
    inputs = {x.name: np.zeros((1, 2, 0, FEATURES), np.float32) for x in runtime.get_inputs()}
    ids = np.array([tokens])
    inputs |= {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": np.arange(len(tokens))[None],
    }
    return runtime.run(["logits"], inputs)[0][0]


def assert_greedy(folder, prompt, tokens):
    logits = logits_after(folder, prompt + tokens)[len(prompt) - 1 : -1]
    assert len(set(tokens)) > 1
    assert (logits.max(1) - logits[range(len(tokens)), tokens]).max() < 0.02


def shared(folder, context=48, **settings):
    session = tercet.Session.local(**settings)
    return session, session.share(tercet.Decoder.load(folder / "model.onnx", context))


def traffic(session, action):
    before = session.statistics()
    action()
    spent = session.statistics() - before
    return [(x.rounds, x.bytes_sent) for x in (spent.input, spent.compute, spent.output)]


@pytest.mark.parametrize("model", ["gpt2", "llama"])
def test_one_plan_continues_texts_of_every_length_up_to_the_context(request, model):
    folder = request.getfixturevalue(model)
    session, generator = shared(folder)
    for prompt in [7], PROMPT, LONG[:17], LONG[:18], LONG:
        count = 48 - len(prompt) if prompt is LONG else 5
        assert_greedy(folder, prompt, list(generator.generate(prompt, count)))
    assert session.statistics().reruns == 0


@pytest.mark.parametrize(
    "settings",
    [{"protocol": name} for name in ("snn", "fss", "replicated", "spdz2k", "plain")]
    + [{"holders": 3}, {"range": "wide"}, {"guard": False}, {"rounding": "exact"}],
    ids=str,
)
def test_under_other_settings(llama, settings):
    _, generator = shared(llama, 32, **settings)
    assert_greedy(llama, PROMPT, list(generator.generate(PROMPT, 4)))
    drawn = list(generator.generate(PROMPT, 2, temperature=0.5, top_k=1))
    assert drawn[0] == logits_after(llama, PROMPT)[-1].argmax()


def test_a_text_goes_on_in_a_wider_range(gpt2, tmp_path):
    """From its eighth position on, this model's numbers are too large for a network's range."""
    model = onnx.load(gpt2 / "model.onnx")
    (table,) = (x for x in model.graph.initializer if "wpe" in x.name)
    rows = onnx.numpy_helper.to_array(table) * np.where(np.arange(128) < 7, 1, 1e11)[:, None]
    table.CopyFrom(onnx.numpy_helper.from_array(rows.astype(np.float32), table.name))
    onnx.save(model, tmp_path / "model.onnx")
    session, generator = shared(tmp_path)
    assert_greedy(tmp_path, PROMPT, list(generator.generate(PROMPT, 6)))
    assert session.statistics().reruns == 1
    with pytest.raises(tercet.RangeError):
        list(shared(tmp_path, range="network")[1].generate(PROMPT, 6))


@pytest.mark.parametrize("model, heads", [("gpt2", 2), ("llama", 4)])
def test_weights_and_cached_rows_are_sent_once(request, model, heads):
    def later_token(context):
        session, generator = shared(request.getfixturevalue(model), context)
        tokens = generator.generate(PROMPT, 3)
        first, second, third = (traffic(session, tokens.__next__)[1] for _ in range(3))
        assert second == third
        assert sum(first[1].values()) > sum(second[1].values()) + 8 * WORDS * heads * FEATURES
        return sum(second[1].values())

    # Masking a position's keys and values again would take 16 bytes for each of their numbers.
    of_a_position = (later_token(128) - later_token(64)) / 64
    assert of_a_position < LAYERS * heads * FEATURES * 16


def test_padded_traffic_shows_no_length_and_no_setting(gpt2):
    session, generator = shared(gpt2)
    stop = list(generator.generate(PROMPT, 1))

    def of_text(prompt, **options):
        return traffic(session, lambda: list(generator.generate(prompt, 3, **options)))

    padded = {"pad_prompt": 40, "pad_answer": True}
    assert of_text(PROMPT, stop=stop, **padded) == of_text(LONG, **padded) == of_text([9], **padded)
    assert of_text(PROMPT, stop=stop) != of_text(PROMPT) != of_text(LONG)
    assert of_text(PROMPT, temperature=0.3, top_k=2) == of_text(PROMPT, temperature=9, top_k=0)
    assert_greedy(gpt2, PROMPT, list(generator.generate(PROMPT, 5, **padded)))


def assert_drawn_rightly(folder, generator):
    logits = logits_after(folder, [7])[-1]
    likeliest = np.argsort(-logits)[:3]
    temperature = float(logits[likeliest[0]] - logits[likeliest[2]]) / 2
    weights = np.exp((logits[likeliest] - logits.max()) / temperature)
    draws = 120
    seen = Counter(
        next(generator.generate([7], 1, temperature=temperature, top_k=3)) for _ in range(draws)
    )
    assert set(seen) <= set(likeliest)
    expected = draws * weights / weights.sum()
    counts = np.array([seen[token] for token in likeliest])
    assert ((counts - expected) ** 2 / expected).sum() < 30  # by chance once in a million times


def test_tokens_are_drawn_by_their_probabilities(gpt2):
    assert_drawn_rightly(gpt2, shared(gpt2, 32)[1])


def test_what_cannot_be_generated_is_refused(gpt2, tmp_path):
    _, generator = shared(gpt2, 32)
    for prompt, count, options, cause in [
        ([], 1, {}, "the prompt has no tokens"),
        ([3, -1], 1, {}, "negative token"),
        (PROMPT, 28, {}, "5 tokens and 28 new ones exceed the context of 32"),
        (PROMPT, 1, {"pad_prompt": 32}, "exceed the context"),
        (PROMPT, 1, {"temperature": -1}, "temperature must be 0, or from 0.01 to 100"),
        (PROMPT, 1, {"temperature": float("nan")}, "temperature"),
        (PROMPT, 1, {"temperature": 1, "top_k": -2}, "top_k must be at least 1"),
    ]:
        with pytest.raises(tercet.RefusedError, match=cause):
            list(generator.generate(prompt, count, **options))
    with pytest.raises(tercet.RangeError, match="an index outside its axis"):
        list(generator.generate([WORDS], 1))
    first, second = generator.generate(PROMPT, 2), generator.generate(PROMPT, 4)
    with pytest.raises(tercet.RefusedError, match="began another"):
        next(first)
    assert_greedy(gpt2, PROMPT, list(second))

    model = onnx.load(gpt2 / "model.onnx")
    (positions,) = (x for x in model.graph.input if x.name == "position_ids")
    model.graph.input.remove(positions)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([[0]]), "position_ids"))
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(tercet.RefusedError, match='no input "position_ids".*optimum-cli'):
        tercet.Decoder.load(tmp_path / "model.onnx", 32)


def run(*words, text=None):
    command = [sys.executable, "-m", "tercet", *map(str, words)]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)


def tokens_in(text):
    return [int(token) for token in re.findall(r"w(\d+)", text.replace("\ufffd[2J", "w299"))]


@pytest.fixture(scope="module")
def workers(gpt2):
    with tercet.LocalCluster(["owner", "clinic", "other"], range="network") as cluster:
        files = [
            "--session",
            cluster.folder / "session.toml",
            "--key",
            cluster.folder / "owner.key",
        ]
        options = ["--name", "tiny", "--client", "clinic", "--context", 40]
        done = run("serve", gpt2 / "model.onnx", *options, *files)
        assert done.returncode == 0, done.stderr
        yield cluster


def test_a_client_of_a_served_decoder_gets_tokens_and_nothing_else(gpt2, workers):
    with workers.connect("clinic") as session:
        generator = session.generator("tiny")
        assert generator.context == 40
        assert_greedy(gpt2, LONG, list(generator.generate(LONG, 6)))
        assert session.statistics().compute.rounds == 0
        with pytest.raises(tercet.RefusedError, match="generates text; use `tercet generate`"):
            session.query("tiny", {"tokens of a text": np.zeros(40, np.int64)})
        with pytest.raises(tercet.RefusedError, match="may not load"):
            session.load("tiny")
    lines = (workers.folder / "alice.store/releases.jsonl").read_text().splitlines()
    assert [json.loads(line)["request"] for line in lines[-6:]] == ["generate"] * 6
    with workers.connect("other") as session, pytest.raises(tercet.RefusedError, match="may not"):
        session.generator("tiny")


def test_workers_draw_tokens_by_their_probabilities(gpt2, workers):
    with workers.connect("clinic") as session:
        assert_drawn_rightly(gpt2, session.generator("tiny"))


def test_a_text_is_never_continued_from_another_cache(gpt2, llama, workers):
    with workers.connect("owner") as session:
        session.serve("two", tercet.Decoder.load(gpt2 / "model.onnx", 32))
        first = session.generator("two").generate(PROMPT, 2)
        second = session.generator("two").generate(LONG[:9], 2)
        with pytest.raises(tercet.RefusedError, match="has started another text"):
            next(first)
        next(second)
        session.serve("two", tercet.Decoder.load(llama / "model.onnx", 32))
        with pytest.raises(tercet.RefusedError, match="served anew"):
            next(second)
        workers.kill("alice")
        workers.start("alice")
    with workers.connect("owner") as session:
        assert_greedy(llama, PROMPT, list(session.generator("two").generate(PROMPT, 4)))


def test_the_command_on_one_machine_and_with_workers(gpt2, workers):
    words = " ".join(f"w{token}" for token in PROMPT)
    done = run("generate", gpt2, words, "--max-tokens", 5, "--costs")
    assert_greedy(gpt2, PROMPT, tokens_in(done.stdout))
    assert len(re.findall(r"^Token \d: .* MB, [\d,]+ rounds$", done.stderr, re.M)) == 5

    files = ["--session", workers.folder / "session.toml", "--key", workers.folder / "clinic.key"]
    options = ["--tokenizer", gpt2, "--max-tokens", 5, "--pad-prompt", 20, "--pad-answer"]
    done = run("generate", "tiny", *files, *options, text=words + "\n")
    assert_greedy(gpt2, PROMPT, tokens_in(done.stdout))
    assert "tokens a second" in done.stderr and "rounds" not in done.stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (["nowhere", "w1"], "there is no nowhere; export a model"),
        (["{}", "w1", "--max-tokens", "128"], "make 129 tokens, and the model takes 128"),
        (["{}", "w1", "--chat"], "has no chat template"),
        (["{}", "w1", "--tokenizer", "nowhere"], "cannot read nowhere/tokenizer.json"),
        (["{}", "w1", "--protocol", "none"], "none"),
        (["tiny", "w1", "--key", "a.key"], "needs --tokenizer"),
    ],
)
def test_the_command_names_what_is_wrong(gpt2, words, cause):
    done = run("generate", *(word.format(gpt2) for word in words))
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_chat_is_templated_and_a_token_cannot_drive_the_terminal(gpt2, tmp_path):
    from tercet._generate.text import Vocabulary

    (tmp_path / "tokenizer.json").symlink_to(gpt2 / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text('{"bos_token": {"content": "w1"}}')
    (tmp_path / "chat_template.jinja").write_text(
        "{{ bos_token }} {{ messages[0].content }}{% if add_generation_prompt %} w9{% endif %}"
    )
    vocabulary = Vocabulary(tmp_path)
    assert vocabulary.encode("w4 {{7}}", as_chat=True) == [1, 4, 0, 9]
    assert "".join(vocabulary.decode([4], [299, 5])) == " \ufffd[2J w5"
