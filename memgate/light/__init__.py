"""The distribution `memgate-client`, built with the standard library: by pip, `make client` or a server."""
