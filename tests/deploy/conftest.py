import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from regweave.contract.catalog import SERVICES
from tests.deploy import containers

TARGETS = ("gateway", *SERVICES)


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A copy of the checkout with wheels, and the variables that name its images."""
    if not shutil.which("docker") or containers.run("docker", "info", status=None).returncode:
        pytest.skip("Docker is not installed, or its daemon does not answer")
    folder = tmp_path_factory.mktemp("checkout")
    with ThreadPoolExecutor() as pool:
        copied = pool.submit(containers.copy_checkout, folder)
        base = containers.base_image()
        database = pool.submit(containers.postgres_image, base)
        copied.result()
        # Meanwhile, the first stages go into the build cache.
        stages = ["--target=package", f"--build-arg=BASE_IMAGE={base}"]
        containers.docker("build", "--file", folder / "docker/Dockerfile", *stages, folder)
        postgres = database.result()
    tag = secrets.token_hex(4)
    built = {f"{n.upper()}_IMAGE": f"regweave-test-{n}:{tag}" for n in TARGETS}
    yield folder, {"BASE_IMAGE": base, "POSTGRES_IMAGE": postgres, **built}
    containers.remove_images(built.values())
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def new_cluster(checkout):
    """Makes clusters that are not yet started, with inference as their only service by default.

    Leaving one's `with` block removes it.
    """
    folder, images = checkout
    off = {f"{name.upper()}_REPLICAS": 0 for name in SERVICES if name != "inference"}
    return lambda **settings: containers.Cluster(folder, **images | off | settings)


@pytest.fixture(scope="session")
def cluster(new_cluster):
    """Built and started by a first `up`."""
    on = {f"{name.upper()}_REPLICAS": 1 for name in SERVICES}
    with new_cluster(REGWEAVE_WORKERS=1, **on) as started:
        started.greeting = started.up().stdout
        yield started


@pytest.fixture(scope="session")
def images(cluster):
    """The id of each target's image."""
    return {name: containers.inspect(cluster.containers(name)[0])["Image"] for name in TARGETS}
