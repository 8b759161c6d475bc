"""Tokens, what each user can see, and quotas."""

import pytest

from regweave.client import Artifact
from regweave.contract.errors import (
    AccessError,
    ExhaustedError,
    ForbiddenError,
    InputError,
    NotFoundError,
)
from regweave.contract.job import State
from regweave.inference.simulation import simulate
from tests.services.runtime.calls import Stubs, refusal
from tests.support import Server, eventually, regweave

COURSES = simulate(genes=4, times=6).courses.rename(index={"G01": "SECRETGENE"})
SLOW = simulate(genes=200, conditions=2, times=40, replicates=1).courses
LIMITS = {
    "REGWEAVE_MAX_JOBS": 2,
    "REGWEAVE_MAX_UPLOAD_GB": 0.003,
    "REGWEAVE_MAX_STORED_GB": 0.005,
    "REGWEAVE_MAX_CPU_HOURS": 0.1,
    "REGWEAVE_MAX_MEMORY_GB": 1,
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, compiled):
    with Server(tmp_path_factory.mktemp("shared"), **LIMITS) as server:
        yield server


def token_for(server, user, *flags):
    return regweave("tokens", "create", user, *flags, env=server.env).stdout.strip()


def test_knowing_an_id_or_a_digest_grants_nothing(shared):
    first, second = token_for(shared, "first"), token_for(shared, "second")
    content = COURSES.droplevel(2, axis=1).to_csv().encode()
    digest = Stubs(shared, first).upload(content)
    job = Stubs(shared, first).infer(
        courses={"artifact": digest}, wait=True, request_id="same", description="private"
    )
    with shared.client(second) as other:
        assert (list(other.jobs()), other.uploads()) == ([], {})
        for call in (other.job, other.wait, other.result, other.cancel, other.delete):
            with pytest.raises(NotFoundError):
                call(job.id)
        for call in (other.download, other.delete_upload):
            for name in (digest, job.result.outputs[0].artifact.digest):
                with pytest.raises(NotFoundError):
                    call(Artifact(name))
        assert refusal(Stubs(shared, second).infer, courses={"artifact": digest})[0] == "NOT_FOUND"
        assert other.submit("infer", COURSES, request_id="same").id != job.id
        for call in (lambda: list(other.jobs(all_users=True)), lambda: other.erase_user("first")):
            with pytest.raises(ForbiddenError):
                call()
    with shared.client() as operator:
        assert (job.id, "first", "") in [
            (j.id, j.user, j.description) for j in operator.jobs(all_users=True)
        ]
        with pytest.raises(ForbiddenError):
            operator.result(job.id)
    kept = b"".join(path.read_bytes() for path in shared.home.glob("*.sqlite*"))
    assert first.encode() not in kept
    assert not any(
        secret in shared.log.read_text() for secret in (first, shared.token, "SECRETGENE")
    )


def test_a_revoked_token_stops_working(shared):
    token = token_for(shared, "leaver")
    with shared.client(token) as client:
        assert not list(client.jobs())
        listed = regweave("tokens", "list", env=shared.env).stdout
        regweave("tokens", "revoke", listed.splitlines()[-1].split()[0], env=shared.env)
        with pytest.raises(AccessError):
            list(client.jobs())
    regweave("tokens", "create", "../up", env=shared.env, status=2)


def test_the_job_quota_and_an_operator_who_cancels_and_erases(shared):
    with shared.client(token_for(shared, "busy")) as user, shared.client() as operator:
        own = operator.wait(operator.submit("infer", COURSES).id)
        user.infer(COURSES)
        user.upload(COURSES)
        jobs = [user.submit("infer", SLOW) for _ in range(2)]
        with pytest.raises(ExhaustedError, match="max-jobs"):
            user.submit("infer", COURSES)
        assert operator.cancel(jobs[0].id).state is State.CANCELLED
        assert "3 jobs" in regweave("users", "erase", "busy", "--yes", env=shared.env).stdout
        assert (list(user.jobs()), user.uploads()) == ([], {})
        eventually(
            lambda: not [p for p in (shared.home / "store/users/busy").rglob("*") if p.is_file()]
        )
        assert len(operator.result(own.id).edges) == 48


def test_limits_of_size_time_and_memory(shared):
    token = token_for(shared, "large")
    stubs = Stubs(shared, token)
    assert refusal(stubs.upload, b"x", size_bytes=10**10)[1] == "UPLOAD_TOO_LARGE"
    assert refusal(stubs.upload, bytes(4_000_000))[1] == "UPLOAD_TOO_LARGE"
    digest = stubs.upload(bytes(2_900_000))
    assert refusal(stubs.upload, bytes(2_800_000))[:2] == ("RESOURCE_EXHAUSTED", "STORE_QUOTA")
    with shared.client(token) as client:
        client.delete_upload(Artifact(digest))
        assert stubs.upload(bytes(2_800_000))
        with pytest.raises(InputError, match="max-cpu-hours"):
            client.submit("infer", SLOW, depth=3)
        with pytest.raises(InputError, match="max-memory-gb"):
            client.submit("infer", COURSES, chains=True, samples=2_000_000)
