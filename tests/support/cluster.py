from contextlib import contextmanager

import ray

from support.local_ray import ray_home


@contextmanager
def local_ray(workers):
    """A cluster on loopback. Yields its address."""
    with ray_home():
        cluster = ray.init("local", num_cpus=workers, include_dashboard=False, _node_ip_address="127.0.0.1")
        try:
            address = cluster.address_info["gcs_address"]
            assert address.startswith("127.0.0.1:")
            yield address
        finally:
            ray.shutdown()
