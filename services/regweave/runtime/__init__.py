"""What every service needs, once: settings, records, the store, the engine and the gRPC server."""
