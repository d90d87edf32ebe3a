"""A command that borrows a cell alone."""

from contextlib import closing
from functools import partial

from sandboxd import script
from sandboxd.daemon import Peer
from sandboxd.protocol.commands import MAX_TIMEOUT, Exec, Result
from sandboxd.pump import Pump


def execute(peer: Peer, request: Exec) -> Result:
    daemon, command = peer.daemon, request.command
    text = script.compose(command)
    with daemon.commands.slot(request.policy.tenant):
        site = peer.admit(request.policy)
        daemon.disk.check(site)
        daemon.git.expect(site)
        cell, shell = daemon.pool.borrow(site)
        with closing(shell):
            pump = Pump(
                shell, command.max_output_bytes, None, request.policy.tenant, command.whole_lines
            )
            reusable = False
            try:
                daemon.disk.watch(cell)
                pump.feed("stdin", command.stdin or b"")
                pump.feed("script", text)
                ending = pump.run(min(command.timeout, MAX_TIMEOUT), peer.connection.fileno())
                # A cell that met its memory limit is not used again, so any kill is this one's.
                if ending == "exited" and cell.oom_kills():
                    ending = "out_of_memory"
                reusable = ending == "exited" and not pump.cell_lost
            finally:
                filled_the_disk = daemon.disk.release(cell)
                if reusable and not filled_the_disk:
                    daemon.pool.give_back(cell)
                    peer.afterwards.append(partial(daemon.pool.warm, cell))
                else:
                    cell.close()
            if filled_the_disk:
                raise daemon.disk.refusal()
            return pump.result(ending)
