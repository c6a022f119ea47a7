"""Gets a draft ready to be a version, with the rights of its tenant and no others. It changes no row."""

import contextlib

from msgspec.structs import replace

from actors.environment import Environment
from actors.node import Node
from actors.project.draft import Draft
from actors.project.version import Version
from actors.store import catalog, pins
from actors.tenant import Tenant
from actors.workers.rehearsal import rehearse, with_packages


async def prepare(
    node: Node, tenant: Tenant | None, home: Environment | None, draft: Draft, copy_of: int | None
) -> Draft:
    """A `tenant` of None is a new one, which only the operator can bring."""
    confined, active = tenant is not None and tenant.account.confined, home.version if home else None
    launch, settings = node.world.launch_worker, node.settings
    if tenant is not None:
        tenant.account.require_space(sum(map(len, draft.files.values())))
    async with tenant.account.vetting if tenant and confined else contextlib.nullcontext():
        if draft.config.requirements:
            if confined:  # to refuse for the right reason, if the machine cannot confine
                empty = replace(draft, files={}, config=type(draft.config)(tenant=draft.config.tenant))
                await rehearse(empty, launch, settings, confined)
            earlier = await catalog.numbered(node.store, home.id, copy_of) if home and copy_of else active
            draft = await _pinned(node, draft, earlier, confined)
        if confined or active is None or active.digest != draft.digest:
            await rehearse(draft, launch, settings, confined)
    return draft


async def _pinned(node: Node, draft: Draft, earlier: Version | None, confined: bool) -> Draft:
    """Packages change only as far as the requirements do, and a rollback brings back its version's."""
    if (packages := node.world.packages) is None:
        return draft
    preferred = await pins.of(node.store, earlier.id) if earlier else None
    if earlier and earlier.config.requirements == draft.config.requirements:
        draft = replace(draft, pins=preferred)
    draft = await with_packages(draft, packages, preferred, confined)
    await packages.keep_only(await node.store.report(pins.in_use))
    return draft
