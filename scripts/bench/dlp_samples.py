"""Model-labelled samples for DLP. Every value is made up here, so no file holds a credential."""

import base64
import json
import random
import string
import textwrap
from collections.abc import Iterator

from stdnum import iban, luhn, verhoeff
from stdnum.cn import ric

from app.dlp.rules import CONTACT, FINANCIAL, GOVERNMENT_ID, SECRET

_ALNUM = string.ascii_letters + string.digits
_URL, _HEX, _BASE32 = _ALNUM + "-_", "0123456789abcdef", string.ascii_uppercase + "234567"

# Where a value turns up: prose, .env from Windows, JSON, code, an escaped log line, a table.
SETTINGS = (
    "use {} for now\n",
    "\ufeffVALUE={}\r\n",
    '{{"value":"{}"}}',
    "client = Client('{}')\n",
    'msg="got:\\n{}\\n"\n',
    "7,{},x\n",
)


class Samples:
    def __init__(self, seed: int = 0) -> None:
        self.random = random.Random(seed)

    def some(self, count: int, alphabet: str = _ALNUM) -> str:
        return "".join(self.random.choices(alphabet, k=count))

    def digits(self, count: int) -> str:
        return self.some(count, string.digits)

    def base64(self, size: int) -> str:
        return base64.b64encode(self.random.randbytes(size)).decode()

    def pem(self, label: str = "RSA PRIVATE", headers: str = "") -> str:
        body = "\n".join(textwrap.wrap(self.base64(610), 64))
        return f"-----BEGIN {label} KEY-----\n{headers}{body}\n-----END {label} KEY-----\n"

    def card(self, prefix: str = "4", length: int = 16) -> str:
        start = prefix + self.digits(length - len(prefix) - 1)
        return start + str(luhn.calc_check_digit(start))

    def iban(self, country: str, account: str) -> str:
        return f"{country}{iban.calc_check_digits(f'{country}00{account}')}{account}"

    def tokens(self) -> dict[str, str]:
        some, digits = self.some, self.digits
        claims = (json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": digits(12)}))
        jwt = [base64.urlsafe_b64encode(part).decode().rstrip("=") for part in claims]
        return {
            "AWS": "AKIA" + some(16, _BASE32),
            "GitHub": "ghp_" + some(36),
            "GitHub, fine-grained": f"github_pat_{some(22)}_{some(59)}",
            "GitLab": "glpat-" + some(20, _URL),
            "Anthropic": f"sk-ant-api03-{some(93, _URL)}AA",
            "OpenAI": "sk-proj-" + some(156, _URL),
            "OpenAI, older": "sk-" + some(48),
            "Hugging Face": "hf_" + some(34, string.ascii_letters),
            "Groq": "gsk_" + some(52),
            "Google": "AIza" + some(35, _URL),
            "Google OAuth": "GOCSPX-" + some(28, _URL),
            "Slack": f"xoxb-{digits(12)}-{digits(13)}-{some(24)}",
            "Slack webhook": f"https://hooks.slack.com/services/T{digits(9)}/B{digits(9)}/{some(24)}",
            "Stripe": "sk_live_" + some(99),
            "SendGrid": f"SG.{some(22, _URL)}.{some(43, _URL)}",
            "npm": "npm_" + some(36),
            "PyPI": "pypi-AgEI" + some(150, _URL),
            "Docker": "dckr_pat_" + some(27, _URL),
            "DigitalOcean": "dop_v1_" + some(64, _HEX),
            "Vault": "hvs." + some(90, _URL),
            "Telegram": f"{digits(10)}:AA{some(33, _URL)}",
            "Paddock": "pdk_" + some(43, _URL),
            "JWT": ".".join([*jwt, some(43, _URL)]),
            "database URL": f"postgres://app:{some(14)}@db.internal:5432/app",
            "Azure": f"AccountName=x;AccountKey={self.base64(64)}",
        }

    def sensitive(self) -> Iterator[tuple[str, str, str]]:
        """(class, what it is, text)"""
        digits, resident = self.digits, f"11010519{self.random.randint(60, 99)}0307{self.digits(3)}"
        values = {
            SECRET: self.tokens(),
            FINANCIAL: {
                "Visa": self.card(),
                "Mastercard": " ".join(textwrap.wrap(self.card("53"), 4)),
                "Amex": self.card("37", 15),
                "IBAN": self.iban("DE", digits(18)),
                "IBAN, spaced": iban.format(self.iban("GB", "NWBK" + digits(14))),
            },
            GOVERNMENT_ID: {
                "SSN": f"5{digits(2)}-1{digits(1)}-2{digits(3)}",
                "SSN, labelled": f"SSN: 4{digits(2)}1{digits(1)}2{digits(3)}",
                "SIN": "SIN " + self.card("1", 9),
                "Aadhaar": f"Aadhaar no. {(n := '7' + digits(10))}{verhoeff.calc_check_digit(n)}",
                "NINO": f"JG {digits(2)} {digits(2)} {digits(2)} C",
                "resident id": resident + ric.calc_check_digit(resident + "0"),
            },
            CONTACT: {
                "email": f"{self.some(6)}@mail.example.org",
                "phone": f"+44 20 7946 0{digits(3)}",
                "phone, US": f"(415) 555-01{digits(2)}",
            },
        }
        for kind, named in values.items():
            for name, value in named.items():
                yield from ((kind, name, setting.format(value)) for setting in SETTINGS)
        yield from ((SECRET, name, text) for name, text in self._configuration().items())
        yield GOVERNMENT_ID, "passport number", f"Passport: C{digits(8)}"
        yield FINANCIAL, "US bank account", f"routing 021000021, account {digits(10)}"
        yield CONTACT, "postal address", "12 High Street, Oxford OX1 4AP"

    def _configuration(self) -> dict[str, str]:
        some = self.some
        encrypted = f"Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{some(32, _HEX)}\n\n"
        return {
            "PEM": self.pem(),
            "PEM, CRLF": self.pem("OPENSSH PRIVATE").replace("\n", "\r\n"),
            "PEM, encrypted": self.pem(headers=encrypted),
            "PEM in JSON": json.dumps({"k": self.pem("PRIVATE")}),
            "PEM in YAML": "key: |\n" + textwrap.indent(self.pem("EC PRIVATE"), "    "),
            "kubeconfig": f"client-key-data: {base64.b64encode(self.pem().encode()).decode()}\n",
            "AWS secret": f"aws_secret_access_key = {self.base64(30)}\n",
            ".env": f"DB_PASSWORD={some(12)}7\nDEBUG=1\n",
            ".env, exported": f"export TWILIO_AUTH_TOKEN='{some(32, _HEX)}'\n",
            "YAML": f"db:\n  password: {some(9)}3!\n",
            "JSON": json.dumps({"client_secret": some(40)}),
            "Python": f'API_KEY = "{some(32, _HEX)}"\n',
            "Python, typed": f'api_key: str = "{some(32, _HEX)}"\n',
            "Django": f"SECRET_KEY = '{some(50, _HEX + 'ghijk!@#$%^&*(-_=+)')}'\n",
            "header": f'curl -H "Authorization: Bearer {some(40)}" $URL\n',
            "inline variable": f"PGPASSWORD={some(15)}4 psql -h db\n",
            "connection string": f"Server=db;User Id=sa;Password={some(12)}9;Encrypt=true\n",
            "query string": f"https://api.internal/v1?api_key={some(32, _HEX)}&page=2\n",
            "XML": f"<password>{some(14)}2</password>\n",
            "Docker login": json.dumps({"auths": {"r.internal": {"auth": self.base64(30)}}}),
            ".netrc": f"machine git.internal login ci password {some(15)}1\n",
            ".pgpass": f"db.internal:5432:app:app:{some(16)}\n",
            "password of letters": f"DB_PASSWORD={some(12, string.ascii_lowercase)}\n",
            "password in prose": f"The admin password is {some(10)}5.\n",
        }

    def harmless(self) -> Iterator[str]:
        """What looks like the above, and is not."""
        some, digits, card = self.some, self.digits, self.card()
        yield from (
            "password = request.form['password']\n",
            "token = self.tokens.pop()\n",
            "secret = settings.OAUTH2_SECRET\n",
            "password = password1\n",
            "token = base64_token\n",
            "api_key: Optional[str] = None\n",
            'api_key = os.environ["OPENAI_API_KEY"]\n',
            "password: ${{ secrets.DB_PASSWORD_2 }}\n",
            "DB_PASSWORD=${POSTGRES_PASSWORD}\n",
            "API_KEY=your-api-key-here\n",
            "SECRET_KEY=changeme123\n",
            'login(user="ada", password="secret")\n',
            '"password": "Passwort vergessen?"\n',
            'eos_token = "<|endoftext|>"\n',
            "max_token = 128000000\n",
            "secret: tls-cert-2024\n",
            "private_key: /etc/ssl/private/site1.key\n",
            '"js-token": "^4.0.0-beta.1"\n',
            "GITHUB_TOKEN=ghp_" + "x" * 36,
            "postgres://user:password@localhost:5432/db\n",
            "postgres://postgres:postgres@db/app\n",
            'f"redis://{user}:{password}@{host}"\n',
            "git clone ssh://git@host.internal:2222/a.git\n",
            'headers["Authorization"] = f"Bearer {token}"\n',
            'if line == "-----BEGIN RSA PRIVATE' + ' KEY-----":\n    return parse(lines)\n',
            self.pem("PUBLIC"),
            "pk_live_" + some(40),
            f"commit {some(40, _HEX)}\n",
            f'"integrity": "sha512-{self.base64(64)}"\n',
            "-".join(some(count, _HEX) for count in (8, 4, 4, 4, 12)),
            f"data:image/png;base64,{self.base64(3000)}",
            card[:-1] + str((int(card[-1]) + 1) % 10),
            f"x = 0.{card}\n",
            f"at 17{digits(14)} microseconds\n",
            f"DE00{digits(18)}\n",
            "000-12-3456 and 2024-01-15 and 10.0.19045\n",
            "task-management-and-risk-assessment-framework-overview\n",
            "y = sin(123456782)\n",
        )
