import pytest
from helpers import SMOLLM, tokenizer_or_skip

import longneedle
from longneedle import LongneedleError
from longneedle.text.chat import ChatTemplate

HELLO = [{"role": "user", "content": "Hello"}]


def test_the_models_own_template_is_counted():
    tokenizer = tokenizer_or_skip(SMOLLM, chat_template=True)
    assert tokenizer.chat.render(HELLO).endswith("user\nHello<|im_end|>\n<|im_start|>assistant\n")
    assert tokenizer.count("<|im_end|>") == 1 < tokenizer_or_skip(SMOLLM).count("<|im_end|>")


def test_a_template_gets_a_fixed_date_and_the_special_tokens():
    source = (
        "{{ bos_token }}{{ strftime_now('%Y-%m-%d') }} "
        "{% generation %}{{ messages[0] | tojson }}{% endgeneration %}"
    )
    rendered = ChatTemplate(source, {"bos_token": "<s>"}).render(HELLO)
    assert rendered == '<s>2025-01-01 {"role": "user", "content": "Hello"}'


@pytest.mark.parametrize(
    "source", ["{{ messages.__class__.__mro__ }}", "{{ raise_exception('no') }}", "{% if %}"]
)
def test_a_template_that_misbehaves_is_a_clear_error(source):
    with pytest.raises(LongneedleError, match="chat template failed"):
        ChatTemplate(source, {}).render(HELLO)


@pytest.mark.parametrize(
    ("suite", "config", "refuses"),
    [
        ("mrcr", "2needle_16k", "turn.role == 'assistant' and not turn.content"),
        ("mrcr", "2needle_16k", "turn.role == 'user' and not turn.content"),
        ("mrcr", "2needle_16k", "loop.previtem and loop.previtem.role == turn.role"),
        ("ruler", "vt_4k", "turn.role != 'user' or not turn.content"),
    ],
)
def test_a_template_may_refuse_what_no_row_has(suite, config, refuses):
    from tiny_models import new_tokenizer

    refusal = "{% if " + refuses + " %}{{ raise_exception('no') }}{% endif %}"
    turn = "[{{ turn.role }}]{{ turn.content }}</s>"
    template = "{% for turn in messages %}" + refusal + turn + "{% endfor %}[assistant]"
    tokenizer = new_tokenizer(chat_template=template)
    [row] = longneedle.generate(suite, config, samples=1, tokenizer=tokenizer, chat_template=True)
    text = tokenizer.apply_chat_template(row["messages"], tokenize=False)
    assert row["n_tokens"] == len(tokenizer.encode(text, add_special_tokens=False))


def test_a_template_may_insist_on_a_system_message():
    source = (
        "{% if messages[0].role != 'system' %}{{ raise_exception('no') }}{% endif %}"
        "{% for turn in messages %}{{ turn.content }}.{% endfor %}"
    )
    messages = [{"role": "system", "content": "Be brief"}, *HELLO]
    assert ChatTemplate(source, {}).render(messages) == "Be brief.Hello."
