"""The second look at a value that has the right shape: check digits, and signs of a placeholder."""

import re
from collections.abc import Callable
from importlib import import_module

from stdnum import iban as ibans
from stdnum import luhn

# Longer values are judged by their start, which bounds the work of `re`.
LONGEST_VALUE = 200

_FILLER = re.compile(r"(.)\1{9}")
_TEMPLATE = re.compile(r"^[$%<\[@&*]\W?[A-Za-z_]+\W?$|[{}<>]|\$\(|%[s(]|\.\.\.|\*\*\*")
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|test|change[_-]?me|placeholder|your|redacted|xxxx", re.IGNORECASE
)
_REFERENCE = re.compile(r"[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+$|\w+://|[.~]?/[a-z]+/|\$\w+$")
_WORDS = re.compile(r"(?:[a-z]+|[A-Z]+)\d{0,3}(?:[_.:/-]+(?:[a-z]+|[A-Z]+)?\d{0,4})+")
_STOCK_PASSWORD = re.compile(
    r"(?:my|the|db)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|foo|bar|baz|tiger|\w{1,3})",
    re.IGNORECASE,
)
_NOWHERE = re.compile(r"(?:host(?:name)?|(?:.*\.)?example\.\w+|.*\.(?:test|invalid))")


def not_filler(value: str) -> bool:
    """Documentation writes a token as its prefix and a row of one character."""
    return not _FILLER.search(value)


def real_secret(value: str) -> bool:
    """Whether what is assigned to a name such as `password` is a value, not code or a word."""
    return (
        any(map(str.isdigit, value))
        and any(map(str.isalpha, value))
        and not (_FILLER.search(value) or _TEMPLATE.search(value) or _PLACEHOLDER.search(value))
        and not (_REFERENCE.match(value) or _WORDS.fullmatch(value))
    )


def real_url_password(authority: str) -> bool:
    user, _, rest = authority.partition(":")
    password, _, host = rest.partition("@")
    if real_secret(password):
        return True
    stock = password == user or _STOCK_PASSWORD.fullmatch(password) or password.startswith("$")
    made_up = _TEMPLATE.search(password) or _PLACEHOLDER.search(password)
    return not (stock or made_up or _NOWHERE.fullmatch(host))


def payment_card(value: str) -> bool:
    return bool(luhn.is_valid(value.replace(" ", "").replace("-", "")))


def iban(value: str) -> bool:
    # A short word in capitals after the number, such as BIC, looks like its last group.
    return any(ibans.is_valid(v, check_country=False) for v in {value, value.rsplit(" ", 1)[0]})


def valid_by(module: str) -> Callable[[str], bool]:
    """Loaded on first use: some of python-stdnum's modules bring large tables."""
    return lambda value: bool(import_module(f"stdnum.{module}").is_valid(value.replace(" ", "")))
