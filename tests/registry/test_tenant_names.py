import pytest

from app.errors import Invalid
from app.tenants import roots
from app.tenants import service as tenants


@pytest.mark.parametrize("name", ["می\u200cخواهم", "山田\u3000商店", "a\u00a0b"])
def test_tenants_and_roots_take_the_spaces_and_joiners_of_any_script(lab, stack, name):
    tenant = tenants.create(name)
    assert tenants.find(name).id == tenant.id
    (folder := lab.new_path(name)).mkdir()
    assert roots.allow(tenant.id, str(folder)) == str(folder)
    with pytest.raises(Invalid):
        tenants.create(f"{name}\x1b[2J")
