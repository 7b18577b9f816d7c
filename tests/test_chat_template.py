import pytest
from helpers import SMOLLM, tokenizer_or_skip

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
