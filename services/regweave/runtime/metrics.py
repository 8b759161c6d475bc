"""What a server tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("regweave_requests", "gRPC calls that have ended.", ["method", "code"])
REQUEST_SECONDS = Histogram("regweave_request_seconds", "How long gRPC calls took.", ["method"])
JOBS = Counter("regweave_jobs", "Jobs that have ended.", ["analysis", "state"])
QUEUE_DEPTH = Gauge("regweave_queue_depth", "Work waiting or running, on all replicas.", ["queue"])
SHARD_SECONDS = Histogram(
    "regweave_shard_seconds",
    "How long shards computed.",
    ["service"],
    buckets=(0.1, 0.5, 1, 2, 4, 8, 16, 60),
)
SHARD_FAILURES = Counter("regweave_shard_failures", "Shards that failed their job.", ["service"])
RECOVERED = Counter("regweave_recovered_workflows", "Jobs and shards taken from dead replicas.")
STORE_BYTES = Counter("regweave_store_bytes", "Bytes to and from the store.", ["direction"])
