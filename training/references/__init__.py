"""Published models that dupsearch is compared with. Each is one short file."""
