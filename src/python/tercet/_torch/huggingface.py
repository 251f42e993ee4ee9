"""Lets Hugging Face's `transformers` run on secrets, without a change to it and without a reveal.

It looks at values in a few places: to skip a mask that hides nothing, to warn, to stop early and to
log. There it gets an answer that is safe whatever the secret is. A place is known by its function
and its source text, so a version that asks anything else is refused like any other library.
"""

import dis
import functools
import linecache
import math
import traceback
import warnings
from types import CodeType, FrameType

# A function of `transformers`, and pieces of its source.
Places = dict[str, tuple[str, ...]]

_ANSWERED_NO: Places = {
    # "May the mask be left out?"
    "_ignore_causal_mask_sdpa": ("fast_all(padding_mask",),
    "_ignore_bidirectional_mask_sdpa": ("padding_mask.all()",),
    "find_packed_sequence_indices": ("(packed_sequence_mask[:, -1] == 0).all()",),
    "GenerationMixin.generate": (
        '(model_kwargs["attention_mask"] == 1).all()',
        "has_right_padding",  # only for a warning, as is the next
    ),
    "PreTrainedModel.warn_if_padding_and_no_attention_mask": ("pad_token_id in input_ids",),
    # "Is the prompt a dummy?" The embedding of one would be refused.
    "GenerationMixin._get_logits_processor": ("(encoder_input_ids < 0).any()",),
    # "Have all rows ended?" At the longest length that is public, and until then they are padded.
    "StopCheck.__call__": ("unfinished_sequences.max() == 0",),
}
_LOGGED: Places = {
    "Trainer._maybe_log_save_evaluate": ("tr_loss_scalar = ", 'logs["grad_norm"] = '),
    "Trainer._finalize_training": ("self._total_loss_scalar += ",),
}
# These tensors are made of Python's numbers, which are public.
_SETTINGS: Places = {
    "GenerationMixin._prepare_special_tokens.<locals>._tensor_or_none": ("torch.tensor(token,",),
    "DynamicSlidingWindowLayer.lazy_initialization": ("self._sliding_window_tensor.to(",),
    "ForcedEOSTokenLogitsProcessor.__init__": ("torch.tensor(eos_token_id,",),
    "SuppressTokensLogitsProcessor.__init__": ("torch.tensor(list(suppress_tokens)",),
    "SuppressTokensAtBeginLogitsProcessor.__init__": ("torch.tensor(list(begin_suppress_tokens)",),
    "Trainer._inner_training_loop": ("torch.tensor(0.0,",),
}
# What to do about a refused copy inside a function.
_ADVICE = {
    "GenerationMixin._beam_search": "beam search does not run on secrets, so pass num_beams=1",
    "Trainer._move_model_to_device": "to keep the model on shares, set the environment variable "
    "ACCELERATE_TORCH_DEVICE=tercet before you make Trainer's arguments",
    "Trainer.get_batch_samples": "have Trainer's `data_collator` return session.share(batch)",
    "Trainer._save_checkpoint": 'give Trainer save_strategy="no", and open the weights afterwards',
    "Trainer.evaluation_loop": "Trainer cannot evaluate, so call the model and use tercet.get",
}


def _function_of(frame: FrameType) -> str | None:
    is_theirs = frame.f_globals.get("__name__", "").startswith("transformers.")
    return frame.f_code.co_qualname if is_theirs else None


@functools.lru_cache(maxsize=256)
def _source_before(code: CodeType, offset: int) -> str:
    """The lines of the instruction before `offset`, which gave the value that is in use there."""
    *_, last = (x for x in dis.get_instructions(code) if x.offset < offset)
    if last.positions is None or last.positions.lineno is None:
        return ""
    lines = linecache.getlines(code.co_filename)
    return "".join(lines[last.positions.lineno - 1 : last.positions.end_lineno])


def _is_among(frame: FrameType, places: Places) -> bool:
    pieces = places.get(_function_of(frame) or "", ())
    return any(piece in _source_before(frame.f_code, frame.f_lasti) for piece in pieces)


def is_setting(frame: FrameType) -> bool:
    """Whether the code in `frame` is making a tensor on the device that every worker may see."""
    return _is_among(frame, _SETTINGS)


def advice(frame: FrameType) -> str:
    """The mend for a call that is refused in `frame`, if `transformers` is behind it."""
    names = (_function_of(caller) for caller, _ in traceback.walk_stack(frame))
    return next((_ADVICE[name] for name in names if name in _ADVICE), "")


def has_stand_in(frame: FrameType) -> bool:
    """Whether the code in `frame` can do without the value of the secret that it asks for."""
    return _is_among(frame, _ANSWERED_NO) or _is_among(frame, _LOGGED)


def stand_in(frame: FrameType) -> bool | float:
    """What it gets then."""
    if _is_among(frame, _ANSWERED_NO):
        return False
    warnings.warn(
        "Trainer logs nan for a loss or norm that is secret; docs/transformers.md shows how to "
        "open the loss",
        stacklevel=1,
    )
    return math.nan
