"""The second look at a value that has the right shape: check digits, and signs of a placeholder."""

import re
from collections.abc import Callable
from importlib import import_module

from stdnum import iban as ibans
from stdnum import luhn

# Longer values are judged by their start, which bounds the work of `re`.
LONGEST_VALUE = 200

_FILLER = re.compile(r"[xX]{10}|0{16}")
_TEMPLATE = re.compile(r"^[$%\[@&*]\W?\w+\W*$|^[{<]|\{\w*\}|\$[{(]\w+[})]|%\(|^%s|\.\.\.|\*\*\*")
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|test|change[_-]?me|placeholder|your|redacted|xxxx", re.IGNORECASE
)
# An attribute, a URL, a path, a variable, a version.
_REFERENCE = re.compile(
    r"[A-Za-z_]\w{,30}(?:(?:\.|::|->)[A-Za-z_]\w{,30})+$|\w+://|[.~]?/[a-z]+/|\$\w+$|\W*\d+\.\d+\."
)
_CASE_CHANGE = re.compile(r"[a-z][A-Z]|[A-Z]{2}")
_WORDS = re.compile(r"(?:[a-z]+|[A-Z]+)\d{0,3}(?:[_.:/-]+(?:[a-z]+|[A-Z]+)?\d{0,4})+")
_STOCK_PASSWORD = re.compile(
    r"(?:my|the|db)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|foo|bar|baz|tiger|postgres|\w{1,3})\d?",
    re.IGNORECASE,
)
_NOWHERE = re.compile(r"(?:host(?:name)?|(?:.*\.)?example\.\w+|.*\.(?:test|invalid))")


def not_filler(value: str) -> bool:
    """Documentation writes a token as its prefix and a row of x or 0."""
    return not _FILLER.search(value)


def real_secret(value: str) -> bool:
    """Whether what is assigned to a name such as `password` is a value, not code or a word."""
    return _looks_generated(value) and not _stands_in(value)


def real_word(value: str) -> bool:
    """What `real_secret` passes over as a word."""
    return not (_looks_generated(value) or _stands_in(value) or value.startswith("$"))


def real_url_password(authority: str) -> bool:
    user, _, rest = authority.partition(":")
    password, _, host = rest.partition("@")
    if _stands_in(password) or password.startswith("$"):
        return False
    return _looks_generated(password) or not (password == user or _NOWHERE.fullmatch(host))


def _looks_generated(value: str) -> bool:
    if _WORDS.fullmatch(value) or not any(map(str.isalpha, value)):
        return False
    jumbled = not value.isupper() and len(_CASE_CHANGE.findall(value)) * 4 >= len(value) >= 16
    return jumbled or any(map(str.isdigit, value))


def _stands_in(value: str) -> bool:
    return bool(
        _FILLER.search(value)
        or _TEMPLATE.search(value)
        or _PLACEHOLDER.search(value)
        or _REFERENCE.match(value)
        or _STOCK_PASSWORD.fullmatch(value)
    )


def payment_card(value: str) -> bool:
    return bool(luhn.is_valid(value.replace(" ", "").replace("-", "")))


def iban(value: str) -> bool:
    # A short word in capitals after the number, such as BIC, looks like its last group.
    return any(ibans.is_valid(v, check_country=False) for v in {value, value.rsplit(" ", 1)[0]})


def valid_by(module: str) -> Callable[[str], bool]:
    """Loaded on first use: some of python-stdnum's modules bring large tables."""
    return lambda value: bool(import_module(f"stdnum.{module}").is_valid(value.replace(" ", "")))
