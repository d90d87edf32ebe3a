from app.audit import service
from app.tenants import service as tenants


def prune_audit_log() -> None:
    for tenant in tenants.listed():
        service.prune(tenant.id)


CHORES = [(3600, prune_audit_log)]
