"""The types of flags' values."""

import argparse
import re

from longneedle.core.errors import LongneedleError
from longneedle.core.lengths import tokens_argument


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"{text!r} must have the form NAME=VALUE")
    return name, value


def count(text: str, least: int = 1) -> int:
    if not re.fullmatch("[0-9]{1,8}", text) or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, at least {least}")
    return int(text)


def window(text: str) -> int:
    try:
        return tokens_argument("window", text, kilo=1024)
    except LongneedleError:
        message = f"{text!r} must be a number of tokens, like 8192 or 128k"
        raise argparse.ArgumentTypeError(message) from None


def prices(text: str) -> list[float]:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(,[0-9]*\.?[0-9]+){0,2}", text):
        raise argparse.ArgumentTypeError(f"{text!r} must be like 1.25, 1.25,10 or 1.25,10,0.125")
    return list(map(float, text.split(",")))


def percent(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+%?", text) or float(text.rstrip("%")) > 100:
        raise argparse.ArgumentTypeError(f"{text!r} must be a percentage from 0 to 100, like 85.6")
    return float(text.rstrip("%"))


def stop_string(text: str) -> str:
    return text.replace("\\n", "\n")
