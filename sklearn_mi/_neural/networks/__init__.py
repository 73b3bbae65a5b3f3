"""Networks and their training: the only importer of torch and skorch."""
