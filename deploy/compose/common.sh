# shellcheck shell=sh
# Shared by up and down, which run in this folder.

fail() {
    echo "Error: $*" >&2
    exit 1
}

if docker compose version > /dev/null 2>&1; then
    compose() { docker compose "$@"; }
elif command -v docker-compose > /dev/null; then
    compose() { docker-compose "$@"; }
else
    fail "This needs Docker with Compose: either 'docker compose' or 'docker-compose'."
fi
