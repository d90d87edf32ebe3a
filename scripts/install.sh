# Sourced by the scripts beside it: installs what is missing, and nothing else.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$repo/.venv

# The distribution's Python comes first: one under a closed home folder serves no other account.
make_venv() {
  local candidate
  for candidate in /usr/bin/python3 python3 python3.13 python3.12 python3.11; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$candidate" -m venv "$1"
      return
    fi
  done
  echo "Paddock needs Python 3.11 or later. Install one, with its venv module and headers." >&2
  exit 1
}

system_packages() {
  if ! command -v dpkg-query >/dev/null; then
    [ -e "$venv/.installed" ] || echo "Paddock needs your distribution's versions of: $*" >&2
    return 0
  fi
  local missing=() package as_root=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null || ! { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; then
      echo "Ask an administrator to run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# $1: pip's extras, such as [test]
python_packages() {
  local wanted
  wanted="$(cksum <"$repo/setup.cfg") $repo $1"
  grep -qF -- "$wanted" "$venv/.installed" 2>/dev/null && return 0
  echo "Installing Python packages into $venv" >&2
  [ -x "$venv/bin/pip" ] || make_venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --use-pep517 --editable "$repo$1" >&2
  echo "$wanted" >>"$venv/.installed"
}

# python-prctl has no wheel, hence the compiler and libcap's headers.
runtime_packages=(python3 python3-venv python3-dev gcc libc6-dev libcap-dev libseccomp2 git)
