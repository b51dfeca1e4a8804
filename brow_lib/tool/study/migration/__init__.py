"""Converting the studies of earlier releases, once. The rest of `study/` knows one format."""
