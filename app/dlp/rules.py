"""What counts as sensitive: one row a rule.

Patterns are RE2 over bytes. A group, where there is one, is the value that `check` judges. No rule
needs more than REACH bytes to decide.
"""

from collections.abc import Callable
from dataclasses import dataclass

from app.dlp import checks

SECRET = "secret.credential"
FINANCIAL = "pii.financial"
GOVERNMENT_ID = "pii.government_id"
CONTACT = "pii.contact"
BINARY = "binary"

REACH = 1024


@dataclass(frozen=True, eq=False)
class Rule:
    kind: str
    name: str
    pattern: str
    check: Callable[[str], bool] | None = None


# A written line end or a colour ends in a letter, so no word boundary follows it.
_ESCAPE = r"\\[nrt]|\x1b\[[\d;]*[mK]"
_W = rf"(?:\b|{_ESCAPE})"


def _token(name: str, pattern: str) -> Rule:
    return Rule(SECRET, name, pattern, checks.not_filler)


def _labelled(name: str, label: str, value: str, module: str) -> Rule:
    """For a number too plain to be known by its shape alone."""
    pattern = rf"(?i:{label})(?i:[ _-]?(?:number|num|no|nr|id))?[\"' \t:=#.]{{1,8}}({value})\b"
    return Rule(GOVERNMENT_ID, name, pattern, checks.valid_by(module))


_A = "[A-Za-z0-9]"
_URL = "[A-Za-z0-9_-]"
_B64 = "[A-Za-z0-9+/]"
_BARE = r"[^\s\"'`()\[\]{}<>,;\\]{8,}"  # a value without quotes
_SECRET_NAME = (
    r"(?i:pass(?:word|wd|phrase)|_pass|_pwd|secret|(?:^|[^?])token|secret_key_base"
    r"|(?:api|secret|access|private|auth|signing|encryption|master|app)[_-]?key)"
)
# Not part of a longer number, a fraction, an identifier or a hash.
_BEFORE = rf"(?:^|[^\w.+/%-]|{_ESCAPE})"
_AFTER = r"(?:$|[^\w.+/-]|\.(?:$|\W))"

KEY_BEGINS = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
KEY_ENDS = r"-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"

NUL_BYTE = Rule(BINARY, "nul_byte", r"\x00")
# With its first line of key material: code that only names the marker is no secret.
PRIVATE_KEY = Rule(
    SECRET,
    "private_key",
    rf"{KEY_BEGINS}(?:[\s\"'`+,;#*>-]|\\[nr]?|\bb[\"']|{_KEY_HEADER})*"
    rf"(?:{_B64}{{16}}|\n{_B64}+=*\r?\n)",
)

RULES = (
    NUL_BYTE,
    PRIVATE_KEY,
    _token("putty_private_key", rf"Private-Lines: \d+\s+{_B64}{{16}}"),
    # How a kubeconfig or a Kubernetes secret holds one: base64 of the marker's three usual forms.
    _token(
        "encoded_private_key",
        rf"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NI){_B64}{{40}}",
    ),
    _token("age_key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    _token("paddock_key", rf"{_W}pdk_{_URL}{{32,}}"),
    _token("aws_access_key", r"(?:^|[^A-Z0-9])((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    _token("aws_secret_key", rf"(?i:secret_?access_?key)[\"' \t:=]+({_B64}{{40}})"),
    _token("azure_key", rf"(?:AccountKey|SharedAccessKey)=({_B64}{{43,}}=)"),
    _token("google_api_key", rf"{_W}AIza{_URL}{{35}}"),
    _token("google_oauth", rf"GOCSPX-{_URL}{{28}}|{_W}ya29\.{_URL}{{40,}}"),
    _token("github_token", rf"gh[pousr]_{_A}{{30,}}|github_pat_\w{{40,}}"),
    _token("gitlab_token", rf"gl(?:pat|rt|dt|ptt)-{_URL}{{20,}}"),
    _token("anthropic_key", rf"sk-ant-{_URL}{{24,}}"),
    _token("openai_key", rf"{_W}sk-(?:(?:proj|svcacct|admin|or-v1)-{_URL}{{24,}}|{_A}{{32,}})"),
    _token("model_provider_key", rf"{_W}(?:hf_|r8_|gsk_|xai-|pplx-){_A}{{34,}}"),
    _token("slack_token", r"(?:xox[abeprs]|xapp)-\d+-[A-Za-z0-9-]{10,}"),
    _token("slack_webhook", rf"hooks\.slack\.com/services/T\w+/B\w+/({_A}{{20,}})"),
    _token("discord_webhook", rf"discord(?:app)?\.com/api/webhooks/\d+/({_URL}{{60,}})"),
    _token("telegram_token", rf"\d{{8}}:AA{_URL}{{33}}"),
    _token("stripe_key", rf"{_W}[sr]k_(?:live|test)_{_A}{{20,}}|whsec_{_A}{{32,}}"),
    _token("sendgrid_key", rf"{_W}SG\.{_URL}{{22}}\.{_URL}{{43}}"),
    _token("npm_token", rf"npm_{_A}{{36}}"),
    _token("pypi_token", rf"pypi-AgE{_URL}{{50,}}"),
    _token("docker_token", rf"dckr_(?:pat|oat)_{_URL}{{27,}}"),
    _token("docker_login", rf'"auth": ?"({_B64}{{20,}})=*"'),
    _token("digitalocean_token", r"do[opr]_v1_[0-9a-f]{64}"),
    _token("shopify_token", r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}"),
    _token("vault_token", rf"{_W}hv[sbr]\.{_URL}{{24,}}"),
    _token(
        "service_token", r"\b(?:sbp_|sb_secret_|lin_api_|ntn_|glsa_|sntry[su]_|dp\.pt\.)\w{30,}"
    ),
    _token("jwt", rf"eyJ{_URL}{{10,}}\.eyJ{_URL}{{10,}}"),
    Rule(
        SECRET,
        "url_password",
        r"://([^\s:/@\"'<>]*:[^\s/@\"'<>]+@[\w.-]+)",
        checks.real_url_password,
    ),
    Rule(
        SECRET,
        "authorization_header",
        r"(?i:authorization)[\"'\] \t:=,]+(?i:bearer|basic|token) ([\w+/=.~-]{16,})",
        checks.real_secret,
    ),
    Rule(
        SECRET,
        "assigned_secret",
        rf"{_SECRET_NAME}[\"'\]]* *(?::|=|:=|=>|: \w+ =) *[\"']([^\s\"']{{8,}})[\"']",
        checks.real_secret,
    ),
    # Without quotes, as in .env, YAML and INI files.
    Rule(
        SECRET,
        "configured_secret",
        rf"(?m){_SECRET_NAME}(?: *: *| += *|= +)({_BARE})(?:[ \t\r]*$| +#)",
        checks.real_secret,
    ),
    Rule(
        SECRET,
        "configured_secret",
        rf"(?:{_SECRET_NAME}=|<{_SECRET_NAME}>|\blogin \S+\s+password )({_BARE})(?:[\s;\"']|</|$)",
        checks.real_secret,
    ),
    # A shorter one is a README's coverage badge.
    Rule(SECRET, "configured_secret", rf"\?token=({_URL}{{16,}})", checks.real_secret),
    # In a .env file nothing is code, so a plain word is a value too.
    Rule(
        SECRET,
        "environment_secret",
        r"(?m)(?:^|\xbf|\d:)(?:export )?[A-Z0-9_]*(?:PASSWORD|SECRET|TOKEN|API_KEY|SECRET_KEY)="
        rf"[\"']?({_BARE})[\"']?\r?$",
        checks.real_word,
    ),
    Rule(
        FINANCIAL,
        "payment_card",
        rf"{_BEFORE}((?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d\d"
        r"(?:\d{12}|(?: \d{4}){3}|(?:-\d{4}){3})"
        rf"|3[47]\d\d[ -]?\d{{6}}[ -]?\d{{5}}){_AFTER}",
        checks.payment_card,
    ),
    Rule(
        FINANCIAL,
        "iban",
        _W + r"([A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?))\b",
        checks.iban,
    ),
    Rule(
        GOVERNMENT_ID,
        "us_ssn",
        rf"{_BEFORE}(\d{{3}}-\d\d-\d{{4}}){_AFTER}",
        checks.valid_by("us.ssn"),
    ),
    _labelled("us_ssn", r"ssn|social[ _]security", r"\d{3} ?\d\d ?\d{4}", "us.ssn"),
    _labelled(
        "canada_sin", rf"{_W}sin|social[ _]insurance", r"\d{3}[ -]?\d{3}[ -]?\d{3}", "ca.sin"
    ),
    _labelled("netherlands_bsn", "bsn", r"\d{9}", "nl.bsn"),
    _labelled("india_aadhaar", "aadhaa?r", r"\d{4} ?\d{4} ?\d{4}", "in_.aadhaar"),
    _labelled("uk_nhs", "nhs", r"\d{3} ?\d{3} ?\d{4}", "gb.nhs"),
    _labelled("germany_tax_id", "steuer-?id|idnr", r"\d\d ?\d{3} ?\d{3} ?\d{3}", "de.idnr"),
    _labelled("france_nir", "nir|insee", r"[12](?: ?\d){14}", "fr.nir"),
    _labelled("spain_dni", "dni|nif|nie", r"[\dXYZ]\d{7}-?[A-Z]", "es.nif"),
    Rule(
        GOVERNMENT_ID, "brazil_cpf", _W + r"(\d{3}\.\d{3}\.\d{3}-\d\d)\b", checks.valid_by("br.cpf")
    ),
    Rule(GOVERNMENT_ID, "uk_nino", _W + r"[A-CEGHJ-PR-TW-Z]{2} \d\d \d\d \d\d [A-D]\b"),
    Rule(
        GOVERNMENT_ID,
        "italy_tax_code",
        _W + r"([A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z])\b",
        checks.valid_by("it.codicefiscale"),
    ),
    Rule(
        GOVERNMENT_ID,
        "china_resident_id",
        rf"{_BEFORE}([1-8]\d{{5}}(?:19|20)\d\d[01]\d[0-3]\d{{4}}[\dX]){_AFTER}",
        checks.valid_by("cn.ric"),
    ),
    Rule(CONTACT, "email", r"\w@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}\b"),
    Rule(
        CONTACT,
        "phone",
        r"(?:\B|\\n)\+[1-9](?:\d{0,2}(?:[ -]\(?\d{1,4}\)?){1,3}[ -]\d{3,8}|\d{9,13})\b"
        r"|(?:\([2-9]\d\d\) ?|\b[2-9]\d\d-)\d{3}-\d{4}\b",
    ),
)
