"""Stock `transformers`, `peft` and `Trainer` on the PyTorch device, against the CPU."""

import copy
import math

import peft
import pytest
import torch
import transformers as hf

import tercet

PAD, END = 1, 2
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT = {"vocab_size": 40, "max_position_embeddings": 32, "pad_token_id": PAD, "bos_token_id": END}
FAMILIES = {
    "Bert": {**TEXT, "intermediate_size": 24},
    "GPT2": {**TEXT, "eos_token_id": END},
    "Llama": {**TEXT, "eos_token_id": END, "intermediate_size": 24, "num_key_value_heads": 1},
    "Mistral": {**TEXT, "intermediate_size": 24, "num_key_value_heads": 1, "sliding_window": 3},
    "ViT": {"intermediate_size": 24, "image_size": 8, "patch_size": 4},
}
DECODERS = ["GPT2LMHeadModel", "LlamaForCausalLM"]
IDS = torch.tensor([[PAD, PAD, 7, 30, 12], [5, 21, 9, 33, 4]])
MASK = (IDS != PAD).long()
BATCH = {"input_ids": IDS, "attention_mask": MASK}


def tiny(name, **options):
    torch.manual_seed(1)
    kind = getattr(hf, name)
    family = FAMILIES[kind.config_class.__name__.removesuffix("Config")]
    settings = {**SIZES, **family, "initializer_range": 0.3, **options}
    return kind(kind.config_class(**settings)).eval()


def assert_close(secret, clear, tolerance=5e-3):
    torch.testing.assert_close(tercet.get(secret), clear, atol=tolerance, rtol=0)


def opened(session):
    return session.statistics().output.total_bytes


@pytest.fixture
def local():
    with tercet.Session.local() as session:
        yield session


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("name", ["BertForMaskedLM", "LlamaForSequenceClassification", *DECODERS])
@torch.no_grad()
def test_a_text_model_takes_a_secret_mask(local, name, attention):
    clear = tiny(name, attn_implementation=attention)
    secret = local.share(copy.deepcopy(clear))
    masked, whole = secret(**local.share(BATCH)).logits, secret(local.share(IDS[1:])).logits
    assert opened(local) == 0
    # Eager attention gives a decoder's left padding arbitrary weights.
    seen = MASK.bool() if attention == "eager" and name in DECODERS else slice(None)
    expected = clear(**BATCH).logits
    torch.testing.assert_close(tercet.get(masked)[seen], expected[seen], atol=5e-3, rtol=0)
    assert_close(whole, clear(IDS[1:]).logits)


@torch.no_grad()
def test_a_model_as_it_is_initialised_keeps_its_small_activations(local):
    stored = tiny("LlamaModel", initializer_range=0.02).bfloat16()
    expected = copy.deepcopy(stored).float()(IDS[1:])[0]
    assert_close(local.share(stored)(local.share(IDS[1:]))[0], expected)


@pytest.mark.parametrize("size", [8, 12])
@torch.no_grad()
def test_a_vision_transformer_takes_any_size(local, size):
    clear, images = tiny("ViTForImageClassification"), torch.randn(2, 3, size, size)
    secret = local.share(copy.deepcopy(clear))
    options = {"interpolate_pos_encoding": size != 8}
    assert_close(secret(local.share(images), **options).logits, clear(images, **options).logits)


@pytest.mark.parametrize("name", DECODERS)
@torch.no_grad()
def test_the_cache_stays_on_shares(local, name):
    clear = tiny(name)
    secret, ids = local.share(copy.deepcopy(clear)), local.share(IDS[1:])
    last = secret(ids[:, 3:], cache=secret(ids[:, :3]).cache).logits
    assert opened(local) == 0
    assert_close(last, clear(IDS[1:]).logits[:, 3:])


@torch.no_grad()
def test_sequences_that_share_a_row_do_not_see_each_other(local):
    clear = tiny("LlamaForCausalLM", use_cache=False)
    batch = {"input_ids": IDS[1:], "position_ids": torch.tensor([[0, 1, 2, 0, 1]])}
    assert_close(local.share(copy.deepcopy(clear))(**local.share(batch)).logits, clear(**batch)[0])


@pytest.mark.parametrize(
    ("name", "batch", "options"),
    [
        (DECODERS[0], BATCH, {}),
        (DECODERS[1], BATCH, {"repetition_penalty": 1.5, "suppress_tokens": [3, 4]}),
        ("MistralForCausalLM", BATCH, {"forced_eos_token_id": END, "begin_suppress_tokens": [3]}),
        (DECODERS[0], {"input_ids": IDS}, {"min_new_tokens": 2, "use_cache": False}),
        (DECODERS[1], {"input_ids": IDS[1:]}, {"do_sample": True, "top_k": 1, "temperature": 0.7}),
        (DECODERS[1], {"input_ids": IDS[1:]}, {"do_sample": True, "top_p": 0.01}),
    ],
)
def test_generate_gives_the_same_tokens_and_opens_nothing(local, name, batch, options):
    clear = tiny(name)
    secret = local.share(copy.deepcopy(clear))
    tokens = secret.generate(**local.share(batch), max_new_tokens=3, **options)
    assert opened(local) == 0
    assert_close(tokens, clear.generate(**batch, max_new_tokens=3, **options), 0)


def test_generate_runs_on_real_workers(cluster):
    clear = tiny(DECODERS[1])
    with cluster.connect() as session:
        secret = session.share(copy.deepcopy(clear))
        tokens = secret.generate(**session.share(BATCH), max_new_tokens=2)
        assert_close(tokens, clear.generate(**BATCH, max_new_tokens=2), 0)


def test_generate_pads_after_the_end_unless_the_user_opens_it(local):
    clear, prompt = tiny(DECODERS[1]), IDS[1:]
    end = int(clear.generate(prompt, max_new_tokens=2)[0, -1])
    options = {"max_new_tokens": 4, "eos_token_id": end}
    expected = clear.generate(prompt, **options)
    assert expected.shape == (1, 7)
    secret = local.share(copy.deepcopy(clear))
    padded = secret.generate(local.share(prompt), **options)
    assert opened(local) == 0
    assert tercet.get(padded).tolist() == [expected[0].tolist() + [PAD, PAD]]

    def has_ended(ids, scores):
        return tercet.public(tercet.get((ids[:, 5:] == end).any(1).all()))

    stopped = secret.generate(local.share(prompt), stopping_criteria=[has_ended], **options)
    assert_close(stopped, expected, 0)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("model.generate(ids, max_new_tokens=2, num_beams=2)", "num_beams=1"),
        ("model.generate(ids, max_new_tokens=2, streamer=hf.TextStreamer(None))", "tercet.get"),
        ("model(ids, attention_mask=MASK[1:])", "use session.share"),
        ("model.generate(IDS, max_new_tokens=2)", "use session.share"),
        ("torch.tensor([5, 21], device=model.device)", "use session.share"),
        ("model.save_pretrained(folder)", "tercet.get"),
        # These words are answered only in the functions of transformers that have them.
        ("bool(padding_mask.all())", "needs a plain number"),
    ],
)
def test_what_would_open_or_publish_data_is_refused(local, tmp_path, case, message):
    names = {"model": local.share(tiny(DECODERS[1])), "ids": local.share(IDS[1:])}
    with pytest.raises((RuntimeError, TypeError), match=message) as refusal:
        eval(case, {**globals(), **names, "padding_mask": local.share(MASK), "folder": tmp_path})
    assert "`to`" not in str(refusal.value)
    assert opened(local) == 0


def with_lora(name):
    targets = {"GPT2": ["c_attn"], "Llam": ["q_proj", "v_proj"], "Bert": ["query", "value"]}
    config = peft.LoraConfig(
        r=2,
        target_modules=targets[name[:4]],
        fan_in_fan_out=name.startswith("GPT2"),
        init_lora_weights=False,
        lora_dropout=0.1,
    )
    return peft.get_peft_model(tiny(name), config)


def adapters(model):
    return {name: x for name, x in model.named_parameters() if x.requires_grad}


LABELLED = {**BATCH, "labels": IDS.masked_fill(MASK == 0, -100)}


@pytest.mark.parametrize(
    ("name", "checkpointing"),
    [
        ("BertForMaskedLM", None),
        (DECODERS[0], {"use_reentrant": False}),
        (DECODERS[1], {"use_reentrant": False}),
        (DECODERS[1], {"use_reentrant": True}),
    ],
)
def test_lora_has_the_gradients_of_the_cpu(local, name, checkpointing):
    def gradients(place):
        model = place(with_lora(name)).train()
        if checkpointing:
            model.activation_checkpointing_enable(checkpointing)
        torch.manual_seed(2)
        loss = model(**place(LABELLED)).loss
        loss.backward()
        return {"loss": loss.detach()} | {key: x.grad for key, x in adapters(model).items()}

    found = gradients(local.share)
    assert opened(local) == 0
    assert_close(found, gradients(lambda x: x), 1e-3)


def trainer_of(model, place, folder, kind=hf.Trainer, **options):
    settings = {
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": 2,
        "num_train_epochs": 2,
        "learning_rate": 0.01,
        "logging_steps": 1,
        "save_strategy": "no",
        "activation_checkpointing": True,
        "disable_tqdm": True,
    }
    return kind(
        model,
        hf.TrainingArguments(folder, **settings | options),
        data_collator=lambda rows: place(hf.default_data_collator(rows)),
        train_dataset=[{key: x[i] for key, x in LABELLED.items()} for i in range(2)],
    )


class OpeningTrainer(hf.Trainer):
    def training_step(self, *args):
        return tercet.public(tercet.get(super().training_step(*args)))


@pytest.mark.parametrize("kind", [hf.Trainer, OpeningTrainer])
def test_trainer_learns_as_on_the_cpu(local, tmp_path, monkeypatch, kind):
    clear, secret = with_lora(DECODERS[1]), local.share(with_lora(DECODERS[1]))
    start = copy.deepcopy(adapters(clear))
    loss = trainer_of(clear, lambda x: x, tmp_path).train().training_loss
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "tercet")
    with pytest.warns(UserWarning, match="Trainer logs nan"):
        logged = trainer_of(secret, local.share, tmp_path, kind).train().training_loss
    if kind is hf.Trainer:
        assert opened(local) == 0 and math.isnan(logged)
    else:
        assert logged == pytest.approx(loss, abs=1e-3)
    assert_close(adapters(secret), adapters(clear), 5e-4)
    assert all((x - start[name]).abs().max() > 0.01 for name, x in adapters(clear).items())


def test_trainer_is_told_what_to_change(local, tmp_path, monkeypatch):
    model = local.share(with_lora(DECODERS[1]))
    with pytest.raises(RuntimeError, match="ACCELERATE_TORCH_DEVICE=tercet"):
        trainer_of(model, local.share, tmp_path)
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "tercet")
    with pytest.raises(RuntimeError, match="`data_collator` return session.share"):
        trainer_of(model, lambda x: x, tmp_path).train()
    with pytest.raises(RuntimeError, match='save_strategy="no"'):
        trainer_of(model, local.share, tmp_path, save_strategy="steps", save_steps=1).train()
    with pytest.raises(RuntimeError, match="Trainer cannot evaluate"):
        trainer = trainer_of(model, local.share, tmp_path)
        trainer.evaluate(trainer.train_dataset)
    assert opened(local) == 0
