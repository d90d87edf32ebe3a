"""Host patterns and address rules. Nothing here connects anywhere."""

from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd.egress.routes import Upstream, UpstreamSettings
from sandboxd.egress.rules import Denied, Rules, is_public
from sandboxd.host import ConfigurationError, Host
from sandboxd.protocol.hosts import parse, parse_list

TARGET = parse("mirror.example:443")
INTERNAL = (
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1"),
    *("169.254.169.254", "168.63.129.16", "192.0.0.192", "224.0.0.1", "255.255.255.255"),
    *("::", "::1", "fe80::1%eth0", "fd00:ec2::254", "fec0::1", "ff02::1", "::127.0.0.1"),
    *("::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::1", "2001::1"),
)


def rules(operators, *own):
    return Rules(parse_list(operators), own)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("PyPI.org.", "pypi.org"),
        ("*.Example.com:08443", "*.example.com:8443"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("[FD00:0::5]:80", "[fd00::5]:80"),
        ("10.0.0.5/32", "10.0.0.5"),
        ("10.0.0.0/24:443", "10.0.0.0/24:443"),
    ],
)
def test_a_pattern_has_one_spelling(text, stored):
    assert str(parse(text)) == stored


@pytest.mark.parametrize(
    "text",
    [
        *("", "*", "*.", "a.*.com", "*pypi.org", "https://pypi.org", "pypi.org/simple", "u@a.org"),
        *("a.org:0", "a.org:65536", "a.org:", "a b", "a.org\n", "a\0.org", "a..org", "a." * 200),
        *("2130706433", "127.1", "0x7f.0.0.0x1", "010.0.0.1", "::1", "[a.org]", "[fe80::1%eth0]"),
    ],
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match="is not a host"):
        parse(text)


@given(st.text() | st.text("a1.*:[]/fé。", max_size=12))
def test_what_is_stored_reads_back_the_same(text):
    try:
        pattern = parse(text)
    except ValueError as error:
        assert str(error).isascii() and str(error).isprintable()
    else:
        assert parse(str(pattern)) == pattern and pattern.covers(pattern)


@pytest.mark.parametrize(
    ("wide", "inside", "outside"),
    [
        ("a.org", "a.org:22", "b.a.org xa.org a.org.evil.net *.a.org"),
        ("*.a.org", "b.a.org c.b.a.org:1 *.b.a.org", "a.org xa.org *.org"),
        ("a.org:443", "a.org:443", "a.org a.org:80"),
        ("10.0.0.0/24", "10.0.0.9:1 10.0.0.128/25", "10.0.1.0 10.0.0.0/23 [::a00:1] a.org"),
    ],
)
def test_what_a_pattern_covers(wide, inside, outside):
    assert all(parse(wide).covers(parse(text)) for text in inside.split())
    assert not any(parse(wide).covers(parse(text)) for text in outside.split())


def test_a_host_must_be_on_both_lists():
    rules("*.example", "mirror.example").check_host(TARGET)
    with pytest.raises(Denied, match=r"mirror\.example:443 .* allowed_hosts\.$"):
        rules("*.example", "other.example", "not a host").check_host(TARGET)
    with pytest.raises(Denied, match="PADDOCK_ALLOWED_HOSTS"):
        rules("other.example", "mirror.example").check_host(TARGET)


@pytest.mark.parametrize("address", INTERNAL)
def test_an_allowed_name_does_not_lead_inside(address):
    allowing = rules("mirror.example", "mirror.example", "0.0.0.0/0", "[::/0]")
    assert allowing.usable(TARGET, [address, "93.184.216.34"]) == ["93.184.216.34"]
    with pytest.raises(Denied, match="PADDOCK_ALLOWED_HOSTS"):
        allowing.usable(TARGET, [address])


def test_the_operator_can_list_an_internal_address():
    listed = rules("10.0.0.0/24:443,10.0.1.1:80,localhost:443")
    kept = ["10.0.0.7", "::ffff:10.0.0.7", "127.0.0.1", "::1", "2606:4700::1", "64:ff9b::1.2.3.4"]
    assert listed.usable(TARGET, [*kept, "10.0.1.1", "127.0.0.2"]) == kept


@given(st.ip_addresses(v=4), st.sampled_from(["64:ff9b::/96", "::ffff:0:0/96", "::/96"]))
def test_wrapping_an_address_never_makes_it_public(address, prefix):
    wrapped = ip_address(int(ip_network(prefix).network_address) + int(address))
    assert is_public(address) or not is_public(wrapped)


def test_a_faulty_list_stops_the_start():
    with pytest.raises(ConfigurationError, match="PADDOCK_ALLOWED_HOSTS: 'https://"):
        Host(storage_root="/srv", listed_hosts="a.org, https://b.org")


@pytest.mark.parametrize("url", ["proxy:3128", "socks5://u:hunter2@p", "http://u:hunter2@p:x"])
def test_a_faulty_upstream_is_refused_without_showing_its_password(url):
    with pytest.raises(ConfigurationError, match="must be http://") as raised:
        Upstream.configured(UpstreamSettings(url))
    assert "hunter2" not in str(raised.value)
