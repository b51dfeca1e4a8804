"""The review page: a server on this machine, and in page/ what the browser runs."""
